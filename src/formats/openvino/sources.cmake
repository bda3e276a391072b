target_sources(opmeter_formats PRIVATE openvino/reader.cc)
