# What ships inside apps. It needs no package to build, and no C++ runtime to run.

option(OPMETER_TRACE "Send events to the platform's tracer unless OPMETER_TRACE=0 is set" OFF)

set(src ${PROJECT_SOURCE_DIR}/src)
opmeter_sources(sources base app runtimes/*/app)
list(FILTER sources EXCLUDE REGEX "/(sinks/os_[a-z]+|base/os_children_[a-z]+|os_dll_windows)\\.cc$")
set(system_libraries ${CMAKE_DL_LIBS})
if(ANDROID)
  list(APPEND sources ${src}/app/sinks/os_atrace.cc)
  list(APPEND system_libraries log)
elseif(APPLE)
  list(APPEND sources ${src}/app/sinks/os_signpost.cc)
elseif(WIN32)
  list(APPEND system_libraries advapi32)
else()
  list(APPEND sources ${src}/app/sinks/os_ftrace.cc ${src}/app/sinks/os_usdt.cc)
  list(APPEND system_libraries pthread)
endif()

# A model pushes this library out of the caches in every run, so what a run costs is mostly the
# number of places that it jumps to. The files on a run's path are one unit, compiled for speed, in
# which that path is inlined; the other files are compiled for size.
set(hot base/hash base/os_posix recorder/events recorder/gauge recorder/kept_runs recorder/memory
  recorder/names recorder/quick recorder/ring recorder/shapes telemetry/sampler runs)
list(JOIN hot "|" hot)
foreach(source ${sources})
  if(source MATCHES "/(${hot})\\.cc$")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP runs)
  else()
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)
  endif()
endforeach()

include(GNUInstallDirs)
if(WIN32)
  # MinGW would start the name of each shim with "lib".
  set(CMAKE_SHARED_MODULE_PREFIX "")
  # A DLL's objects carry its exports, which an app that links the static library must not inherit.
  # So each library is compiled by itself.
  add_library(opmeter_shared SHARED ${sources} os_dll_windows.cc)
  add_library(opmeter_static STATIC ${sources})
  target_compile_definitions(opmeter_static PUBLIC OPMETER_STATIC)
  set(compiled opmeter_shared opmeter_static)
  # Shims go beside the DLL, which goes beside programs.
  set(loaded_from bin)
  set(loaded_from_installed ${CMAKE_INSTALL_BINDIR})
else()
  add_library(opmeter_objects OBJECT ${sources})
  add_library(opmeter_shared SHARED $<TARGET_OBJECTS:opmeter_objects>)
  add_library(opmeter_static STATIC $<TARGET_OBJECTS:opmeter_objects>)
  set(compiled opmeter_objects)
  set(loaded_from lib)
  set(loaded_from_installed ${CMAKE_INSTALL_LIBDIR})
endif()
set_target_properties(${compiled} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

# A runtime's shims are small libraries of their own, which the runtime or the system's loader loads.
# Its shims/CMakeLists.txt declares each with this function.
function(opmeter_shim name source)
  add_library(${name} MODULE ${source})
  set_property(GLOBAL APPEND PROPERTY OPMETER_SHIMS ${name})
endfunction()
# Only the C libraries are linked, unless a sanitizer's checks need the C++ runtime.
if(NOT APPLE AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  set(links_as_c ON)
  set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
endif()
foreach(runtime ${OPMETER_RUNTIMES})
  if(EXISTS ${src}/runtimes/${runtime}/shims)
    add_subdirectory(${src}/runtimes/${runtime}/shims ${runtime})
  endif()
endforeach()
get_property(shims GLOBAL PROPERTY OPMETER_SHIMS)

foreach(target ${compiled} ${shims})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics
    -ffunction-sections)
  # With libc++, as on Android and Windows, a failed check would call into the C++ runtime.
  target_compile_options(${target} PRIVATE "-D_LIBCPP_VERBOSE_ABORT(...)=__builtin_trap()")
  target_compile_definitions(${target} PRIVATE
    OPMETER_VERSION="${PROJECT_VERSION}"
    $<$<BOOL:${OPMETER_TRACE}>:OPMETER_TRACE_BY_DEFAULT>)
endforeach()

foreach(target opmeter_shared opmeter_static)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE ${system_libraries})
endforeach()
set_target_properties(opmeter_shared PROPERTIES
  OUTPUT_NAME opmeter EXPORT_NAME opmeter SOVERSION 0)
set_target_properties(opmeter_static PROPERTIES OUTPUT_NAME opmeter EXPORT_NAME static)
set_target_properties(opmeter_shared opmeter_static ${shims} PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${loaded_from}
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${loaded_from}
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_library(opmeter::opmeter ALIAS opmeter_shared)
add_library(opmeter::static ALIAS opmeter_static)

if(WIN32)
  # With these names, both -lopmeter and MSVC's opmeter.lib mean the DLL.
  set_target_properties(opmeter_shared PROPERTIES
    PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib DEFINE_SYMBOL OPMETER_BUILDING_DLL)
  set_target_properties(opmeter_static PROPERTIES OUTPUT_NAME opmeter_static)
elseif(NOT APPLE)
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
if(links_as_c)
  foreach(target opmeter_shared ${shims})
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endforeach()
endif()

install(TARGETS opmeter_shared opmeter_static ${shims} EXPORT opmeter
  RUNTIME COMPONENT runtime
  LIBRARY DESTINATION ${loaded_from_installed} COMPONENT runtime NAMELINK_COMPONENT Unspecified)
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
