opmeter_library(formats
  SOURCES
    content.cc
    files.cc
    formats.cc
    numpy/npy.cc
    numpy/npz.cc
    numpy/writer.cc
    onnxruntime/any_layout.cc
    onnxruntime/json_text.cc
    onnxruntime/collector.cc
    onnxruntime/kernel_events.cc
    onnxruntime/native_layout.cc
    onnxruntime/reader.cc
    onnxruntime/structure.cc
    opm/reader.cc
    opm/writer.cc
    text_proto.cc
  USES
    opmeter_io opmeter_profile opmeter_tensor
    Boost::headers PkgConfig::zip PkgConfig::flatbuffers protobuf::libprotobuf
    simdjson::simdjson TBB::tbb)
opmeter_schemas(opmeter_formats opm/opm.proto)

foreach(format chrome executorch kineto openvino opr tensorflow tensorrt tflite trace_json xspace)
  include(${format}/sources.cmake)
endforeach()
