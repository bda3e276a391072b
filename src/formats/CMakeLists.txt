opmeter_library(formats
  SOURCES
    formats.cc
    numpy/npy.cc
    numpy/npz.cc
    onnxruntime/any_layout.cc
    onnxruntime/collector.cc
    onnxruntime/native_layout.cc
    onnxruntime/reader.cc
    onnxruntime/structure.cc
    opm/reader.cc
    opm/writer.cc
    trace_json/event_array.cc
  USES
    opmeter_io opmeter_profile opmeter_tensor
    Boost::headers PkgConfig::libzip protobuf::libprotobuf-lite simdjson::simdjson)
opmeter_schemas(opmeter_formats opm/opm.proto)
