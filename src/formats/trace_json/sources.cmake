target_sources(opmeter_formats PRIVATE
  trace_json/event.cc
  trace_json/event_stream.cc
  trace_json/flat_event.cc
  trace_json/losses.cc
  trace_json/names.cc
  trace_json/opening.cc)
