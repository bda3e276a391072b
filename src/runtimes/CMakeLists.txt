opmeter_library(runtimes
  SOURCES onnxruntime/backends.cc onnxruntime/library.cc onnxruntime/session.cc
  USES opmeter_tensor)
