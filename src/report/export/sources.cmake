target_sources(opmeter_report PRIVATE
  export/chrome.cc
  export/csv.cc
  export/export.cc
  export/folded.cc
  export/model_explorer.cc
  export/perfetto.cc
  export/pprof.cc
  export/text.cc)
opmeter_schemas(opmeter_report export/perfetto.proto export/pprof.proto)
target_link_libraries(opmeter_report PRIVATE protobuf::libprotobuf)
