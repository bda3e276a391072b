target_sources(opmeter_graph PRIVATE
  tensorflow/calls.cc
  tensorflow/flatten.cc
  tensorflow/link.cc
  tensorflow/other_files.cc
  tensorflow/reader.cc
  tensorflow/writer.cc)
opmeter_schemas(opmeter_graph tensorflow/model.proto)
# `show` and `run` tell a TensorFlow model by the same signs.
target_link_libraries(opmeter_graph PRIVATE opmeter_formats)
