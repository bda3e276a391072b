target_sources(opmeter_formats PRIVATE
  xspace/events.cc
  xspace/pooled_work.cc
  xspace/reader.cc
  xspace/space.cc)
opmeter_schemas(opmeter_formats xspace/xspace.proto)
