target_sources(opmeter_formats PRIVATE
  openvino/cells.cc
  openvino/counters.cc
  openvino/csv_report.cc
  openvino/json_report.cc
  openvino/reader.cc
  openvino/summary.cc)
