# What is on the desk. A layer is built from every source file and schema in its folders.

opmeter_library(core FOLDERS core
  USES opmeter_base Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
       ZLIB::ZLIB zstd::libzstd_shared)
# A runtime that writes no file of its own has no format, and keeps its traits in its folder.
foreach(runtime ${OPMETER_RUNTIMES})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/runtimes/${runtime}/traits.h)
    string(APPEND includes "#include \"runtimes/${runtime}/traits.h\"\n")
    string(APPEND rows " ROW(${runtime})")
  endif()
endforeach()
file(CONFIGURE OUTPUT ${OPMETER_GENERATED_DIR}/formats/runtimes_traits.h
  CONTENT "#pragma once\n@includes@#define OPMETER_RUNTIMES_WITH_TRAITS(ROW)@rows@\n" @ONLY)
opmeter_library(formats FOLDERS formats
  USES opmeter_core PkgConfig::zip PkgConfig::flatbuffers protobuf::libprotobuf simdjson::simdjson TBB::tbb)
opmeter_library(analysis FOLDERS analysis USES opmeter_core)

opmeter_library(report FOLDERS report
  USES opmeter_analysis PkgConfig::utf8proc protobuf::libprotobuf)
include(${PROJECT_SOURCE_DIR}/cmake/Page.cmake)
opmeter_page(${OPMETER_GENERATED_DIR}/report/html/page.cc)

opmeter_library(runtimes FOLDERS runtimes/*/desk USES opmeter_formats opmeter_report PkgConfig::xxhash)
file(GLOB shared CONFIGURE_DEPENDS runtimes/*.cc)
target_sources(opmeter_runtimes PRIVATE ${shared})

opmeter_library(measure FOLDERS measure USES opmeter_protocol opmeter_runtimes)
add_dependencies(opmeter_measure opmeter-agent)

opmeter_library(metrics FOLDERS monitor/metrics USES opmeter_analysis opmeter_formats)
opmeter_library(monitor FOLDERS monitor/record monitor/serve
  USES opmeter_metrics opmeter_runtimes PkgConfig::cpp-httplib PkgConfig::prometheus)

opmeter_sources(sources cli)
add_executable(opmeter ${sources})
opmeter_unity(opmeter)
target_link_libraries(opmeter PRIVATE opmeter_measure opmeter_monitor CLI11::CLI11)
set_target_properties(opmeter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS opmeter COMPONENT runtime)
# A static library gives a program only the objects that it uses, so the page is in the command alone.
target_sources(opmeter_report PRIVATE ${OPMETER_GENERATED_DIR}/report/html/page.cc)

foreach(target opmeter opmeter_monitor)
  target_compile_definitions(${target} PRIVATE OPMETER_VERSION="${PROJECT_VERSION}")
endforeach()
# No measured loop is in these layers, and -O1 compiles sooner.
foreach(target opmeter opmeter_report opmeter_measure)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

opmeter_sources(sources libopmeter_analysis runtimes/*/library)
add_library(opmeter_analysis_shared SHARED ${sources})
opmeter_unity(opmeter_analysis_shared)
target_link_libraries(opmeter_analysis_shared PUBLIC opmeter_shared PRIVATE opmeter_metrics opmeter_runtimes)
target_link_options(opmeter_analysis_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/app/exports.map LINKER:-z,nodelete)
set_target_properties(opmeter_analysis_shared PROPERTIES
  OUTPUT_NAME opmeter_analysis EXPORT_NAME analysis SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_library(opmeter::analysis ALIAS opmeter_analysis_shared)
install(TARGETS opmeter_analysis_shared EXPORT opmeter
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT Unspecified)
