add_executable(opmeter
  compare.cc console.cc doctor.cc export.cc flag_values.cc live_flags.cc main.cc model_flags.cc
  model_links.cc output.cc parquet.cc record.cc run.cc serve.cc show.cc tune.cc)
opmeter_unity(opmeter)
target_link_libraries(opmeter PRIVATE opmeter_report opmeter_runner opmeter_serve CLI11::CLI11)
target_compile_definitions(opmeter PRIVATE OPMETER_VERSION="${PROJECT_VERSION}")
set_target_properties(opmeter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS opmeter COMPONENT runtime)
