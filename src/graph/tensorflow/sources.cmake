target_sources(opmeter_graph PRIVATE tensorflow/link.cc tensorflow/reader.cc)
