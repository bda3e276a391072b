target_sources(opmeter_formats PRIVATE trace_json/event_array.cc)
