target_sources(opmeter_graph PRIVATE
  tflite/align.cc
  tflite/builtins.cc
  tflite/kernels.cc
  tflite/link.cc
  tflite/operands.cc
  tflite/partition.cc
  tflite/reader.cc
  tflite/scales.cc)
opmeter_schemas(opmeter_graph tflite/model.fbs)
