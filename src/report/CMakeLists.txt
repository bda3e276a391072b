opmeter_library(report
  SOURCES
    doctor.cc findings.cc headline.cc json.cc progress.cc tables.cc tensorflow_style.cc terminal.cc
    text.cc units.cc
  USES opmeter_analysis opmeter_tensor nlohmann_json::nlohmann_json PkgConfig::utf8proc)

target_sources(opmeter_report PRIVATE
  compare/json.cc
  compare/markdown.cc
  compare/terminal.cc
  compare/tuning.cc
  compare/words.cc
  json_values.cc
  recording/json.cc
  recording/terminal.cc)

foreach(part export html parquet roofline)
  include(${part}/sources.cmake)
endforeach()
