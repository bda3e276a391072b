opmeter_library(metrics SOURCES events.cc facts.cc folder.cc json.cc ledger.cc metrics.cc monitor.cc
  USES opmeter_formats nlohmann_json::nlohmann_json)
