target_sources(opmeter_formats PRIVATE tflite/reader.cc)
