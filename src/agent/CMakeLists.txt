# What runs beside a model. It needs only a compiler, and the headers of fmt and cereal.

find_package(Threads REQUIRED)

# The desk uses these two as well.
opmeter_library(base FOLDERS base USES ${CMAKE_DL_LIBS})
opmeter_library(protocol USES opmeter_base)
target_sources(opmeter_protocol PRIVATE protocol.cc)

opmeter_sources(sources agent runtimes/*/agent)
list(FILTER sources EXCLUDE REGEX "/agent/(main|protocol)\\.cc$")
opmeter_library(agent USES opmeter_protocol Threads::Threads)
target_sources(opmeter_agent PRIVATE ${sources} ../core/tensor/elements.cc ../core/tensor/tensor.cc)
target_compile_definitions(opmeter_agent PUBLIC FMT_HEADER_ONLY)
# Every build shares one cache of roofs, so every build's kernels must run at full speed.
set_source_files_properties(roof/kernels.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all")

# A program of its own, so that a runtime's copy of protobuf never meets the desk's.
add_executable(opmeter-agent main.cc)
target_link_libraries(opmeter-agent PRIVATE opmeter_agent)
set_target_properties(opmeter-agent PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/opmeter)
install(TARGETS opmeter-agent DESTINATION libexec/opmeter COMPONENT runtime)
