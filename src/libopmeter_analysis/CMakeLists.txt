add_library(opmeter_analysis_shared SHARED library.cc)
target_link_libraries(opmeter_analysis_shared
  PUBLIC opmeter_shared PRIVATE opmeter_formats opmeter_graph opmeter_metrics opmeter_report)
target_link_options(opmeter_analysis_shared PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/libopmeter/exports.map LINKER:-z,nodelete)
set_target_properties(opmeter_analysis_shared PROPERTIES
  OUTPUT_NAME opmeter_analysis EXPORT_NAME analysis SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_library(opmeter::analysis ALIAS opmeter_analysis_shared)
install(TARGETS opmeter_analysis_shared EXPORT opmeter
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT Unspecified)
