# What runs beside a model. It needs only a compiler, and the headers of fmt and cereal.

find_package(Threads REQUIRED)

# A cross-compiler must not be shown the rest of this machine's headers.
if(CMAKE_CROSSCOMPILING)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/headers)
  foreach(header cereal/cereal.hpp fmt/format.h)
    cmake_path(GET header PARENT_PATH name)
    find_path(OPMETER_${name}_HEADERS ${header} PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
    file(CREATE_LINK ${OPMETER_${name}_HEADERS}/${name} ${PROJECT_BINARY_DIR}/headers/${name} SYMBOLIC)
  endforeach()
  include_directories(SYSTEM ${PROJECT_BINARY_DIR}/headers)
endif()

# The desk uses these two as well.
opmeter_library(base FOLDERS base USES ${CMAKE_DL_LIBS})
opmeter_library(protocol FOLDERS agent/protocol USES opmeter_base Threads::Threads)

opmeter_sources(sources agent runtimes/*/agent)
list(FILTER sources EXCLUDE REGEX "/agent/(main\\.cc|protocol/)")
opmeter_library(agent USES opmeter_protocol)
target_sources(opmeter_agent PRIVATE ${sources}
  ../core/profile/statistics.cc ../core/tensor/elements.cc ../core/tensor/tensor.cc)
target_compile_definitions(opmeter_agent PUBLIC FMT_HEADER_ONLY)
# Every build shares one cache of roofs, so every build's kernels must run at full speed. Their
# wide vectors are passed only to inlined functions, so no ABI applies to them.
set_source_files_properties(roof/kernels.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all;-Wno-psabi")

# A program of its own, so that a runtime's copy of protobuf never meets the desk's.
add_executable(opmeter-agent main.cc)
target_link_libraries(opmeter-agent PRIVATE opmeter_agent)
if(WIN32)
  target_link_options(opmeter-agent PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/os/windows.manifest)
  target_link_libraries(opmeter_agent PUBLIC advapi32 ntdll powrprof)
endif()
set_target_properties(opmeter-agent PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/opmeter)
install(TARGETS opmeter-agent DESTINATION libexec/opmeter COMPONENT runtime)

# The wheel carries the agents that ./dev has built for each system.
set(OPMETER_CARRIED_AGENTS "" CACHE PATH "A folder of agents for --on, each in a folder named for its system")
if(OPMETER_CARRIED_AGENTS)
  install(DIRECTORY ${OPMETER_CARRIED_AGENTS}/ DESTINATION libexec/opmeter/agents COMPONENT runtime
    USE_SOURCE_PERMISSIONS)
endif()
