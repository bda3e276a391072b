target_sources(opmeter_formats PRIVATE
  tflite/delegates.cc
  tflite/events.cc
  tflite/log.cc
  tflite/operators.cc
  tflite/printed.cc
  tflite/proto.cc
  tflite/reader.cc
  tflite/table.cc)
opmeter_schemas(opmeter_formats tflite/profiling.proto)
