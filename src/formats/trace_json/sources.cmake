target_sources(opmeter_formats PRIVATE
  trace_json/event.cc
  trace_json/event_array.cc
  trace_json/event_stream.cc
  trace_json/names.cc)
