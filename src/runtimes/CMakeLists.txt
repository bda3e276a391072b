opmeter_library(runtimes
  SOURCES
    onnxruntime/backends.cc
    onnxruntime/library.cc
    onnxruntime/session.cc
    onnxruntime/values.cc
    shared_library.cc
  USES opmeter_tensor)

include(litert/sources.cmake)
include(tensorflow/sources.cmake)
