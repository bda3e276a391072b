opmeter_library(graph
  SOURCES
    graph.cc
    input_use.cc
    link/by_graph.cc
    link/by_name.cc
    link/fusions.cc
    link/link.cc
    link/operands.cc
    link/recordings.cc
    link/regions.cc
    link/source_graph.cc
    model_file.cc
    onnx/idle_model.cc
    onnx/reader.cc
    onnx/tensor.cc
    ort/reader.cc
  USES
    opmeter_io opmeter_profile opmeter_tensor
    PkgConfig::flatbuffers PkgConfig::xxhash protobuf::libprotobuf)
opmeter_schemas(opmeter_graph onnx/onnx.proto ort/ort.fbs)

include(tensorflow/sources.cmake)
include(tflite/sources.cmake)
