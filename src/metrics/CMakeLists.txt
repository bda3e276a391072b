opmeter_library(metrics SOURCES events.cc facts.cc folder.cc json.cc ledger.cc metrics.cc monitor.cc
  state_file.cc totals.cc
  USES opmeter_analysis opmeter_formats cereal::cereal nlohmann_json::nlohmann_json)
