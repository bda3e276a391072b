target_sources(opmeter_formats PRIVATE chrome/reader.cc)
