target_sources(opmeter_formats PRIVATE tensorflow/reader.cc)
