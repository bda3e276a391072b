target_sources(opmeter_formats PRIVATE tensorrt/reader.cc)
