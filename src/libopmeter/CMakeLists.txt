# What ships inside apps. It needs no package to build, and no C++ runtime to run.

option(OPMETER_TRACE "Send events to the platform's tracer unless OPMETER_TRACE=0 is set" OFF)

set(sources
  base/hash.cc base/json_writer.cc base/os_files.cc base/os_posix.cc base/os_process.cc
  base/os_control_group.cc base/panic.cc base/privacy.cc base/status.cc base/text_buffer.cc
  recorder/events.cc recorder/files.cc recorder/lifetime.cc recorder/names.cc recorder/process.cc
  recorder/recording.cc recorder/ring.cc recorder/runs.cc recorder/thread.cc recorder/ticks.cc
  recorder/tracing.cc recorder/quick.cc recorder/kept_runs.cc recorder/memory.cc recorder/shapes.cc
  recorder/gauge.cc
  recorder/storage.cc recorder/tallies.cc
  sinks/choose.cc
  telemetry/errors.cc telemetry/json_lines.cc telemetry/lines.cc telemetry/model_bytes.cc
  telemetry/model_facts.cc telemetry/providers.cc telemetry/recorded.cc telemetry/sampler.cc
  telemetry/runs.cc telemetry/session.cc telemetry/inputs.cc telemetry/npz.cc
  hooks/onnxruntime/api.cc hooks/onnxruntime/describe.cc hooks/onnxruntime/first_runs.cc
  hooks/onnxruntime/hook.cc hooks/onnxruntime/runs.cc hooks/onnxruntime/profiling.cc hooks/onnxruntime/samples.cc
  hooks/onnxruntime/interpose.cc hooks/onnxruntime/interpose_runs.cc
  hooks/onnxruntime/inputs.cc hooks/onnxruntime/profile_file.cc hooks/front_ends.cc
  hooks/tflite/classic.cc hooks/tflite/litert.cc hooks/tflite/samples.cc
  libopmeter/library.cc)
set(system_libraries ${CMAKE_DL_LIBS})
if(ANDROID)
  list(APPEND sources sinks/os_atrace.cc)
  list(APPEND system_libraries log)
elseif(APPLE)
  list(APPEND sources sinks/os_signpost.cc)
else()
  list(APPEND sources sinks/os_ftrace.cc sinks/os_usdt.cc)
  list(APPEND system_libraries pthread)
endif()
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/)

# A model pushes this library out of the caches in every run, so what a run costs is mostly the
# number of places that it jumps to. The files on a run's path are one unit, compiled for speed, in
# which that path is inlined; the other files are compiled for size.
set(hot base/hash base/os_posix recorder/events recorder/gauge recorder/kept_runs recorder/memory recorder/names
  recorder/quick recorder/ring recorder/runs recorder/shapes telemetry/sampler telemetry/runs
  hooks/onnxruntime/runs)
list(JOIN hot "|" hot)
foreach(source ${sources})
  if(source MATCHES "/src/(${hot})\\.cc$")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP runs)
  else()
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)
  endif()
endforeach()

add_library(opmeter_objects OBJECT ${sources})
set_target_properties(opmeter_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
add_library(opmeter_shared SHARED $<TARGET_OBJECTS:opmeter_objects>)
add_library(opmeter_static STATIC $<TARGET_OBJECTS:opmeter_objects>)
add_library(opmeter_ort_plugin MODULE ${PROJECT_SOURCE_DIR}/src/hooks/onnxruntime/plugin.cc)

set(shims opmeter_ort_plugin)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_library(opmeter_preload MODULE ${PROJECT_SOURCE_DIR}/src/hooks/onnxruntime/os_preload.cc)
  target_link_libraries(opmeter_preload PRIVATE opmeter_shared ${CMAKE_DL_LIBS})
  list(APPEND shims opmeter_preload)
endif()

foreach(target opmeter_objects ${shims})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics
    -ffunction-sections)
  target_compile_definitions(${target} PRIVATE
    OPMETER_VERSION="${PROJECT_VERSION}"
    OPMETER_PLUGIN_FILE="libopmeter_ort_plugin${CMAKE_SHARED_MODULE_SUFFIX}"
    $<$<BOOL:${OPMETER_TRACE}>:OPMETER_TRACE_BY_DEFAULT>)
endforeach()

include(GNUInstallDirs)
foreach(target opmeter_shared opmeter_static)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE ${system_libraries})
endforeach()
set_target_properties(opmeter_shared PROPERTIES
  OUTPUT_NAME opmeter EXPORT_NAME opmeter SOVERSION 0)
set_target_properties(opmeter_static PROPERTIES OUTPUT_NAME opmeter EXPORT_NAME static)
set_target_properties(opmeter_shared opmeter_static ${shims} PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(opmeter_shared opmeter_ort_plugin)
add_library(opmeter::opmeter ALIAS opmeter_shared)
add_library(opmeter::static ALIAS opmeter_static)

if(NOT APPLE)
  # Threads and runtimes keep pointers into it, so it is never unloaded.
  target_link_options(opmeter_shared PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete
    LINKER:--gc-sections)
endif()
# Where pages may be 64 KB, GNU ld pads the file by up to that much to make its few relocated
# words read-only. Android's linker does not, so that build keeps the protection.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_link_options(opmeter_shared PRIVATE LINKER:-z,norelro)
endif()
# A sanitizer's checks need the C++ runtime.
if(NOT APPLE AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  foreach(target opmeter_shared ${shims})
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endforeach()
  set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
endif()

install(TARGETS opmeter_shared opmeter_static ${shims} EXPORT opmeter
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime NAMELINK_COMPONENT Unspecified)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/opmeter TYPE INCLUDE PATTERN front_ends.h EXCLUDE)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/opmeter)
install(EXPORT opmeter NAMESPACE opmeter:: FILE opmeterConfig.cmake DESTINATION ${package})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(opmeterConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opmeterConfigVersion.cmake DESTINATION ${package})

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
list(TRANSFORM system_libraries PREPEND -l OUTPUT_VARIABLE private_libraries)
list(JOIN private_libraries " " private_libraries)
configure_file(opmeter.pc.in opmeter.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opmeter.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
