target_sources(opmeter_formats PRIVATE
  tensorrt/join.cc
  tensorrt/layer_info.cc
  tensorrt/layer_times.cc
  tensorrt/log.cc
  tensorrt/names.cc
  tensorrt/reader.cc)
