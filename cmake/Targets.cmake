# Settings that every target shares, and the functions that declare one.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH $ORIGIN)

set(OPMETER_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${OPMETER_GENERATED_DIR})

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# gcc notes changes to its own ABI from a decade ago, and no such type crosses a library's edge.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
# Errors name their source files, which are then the same wherever the checkout is.
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)

# Most of a file's compile time goes to the standard library's, fmt's, simdjson's and CLI11's templates,
# so files are compiled several at a time. A file-local name must therefore be unique in its
# namespace across the target.
function(opmeter_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 18)
  # <windows.h> defines many common words as macros.
  opmeter_files(for_windows *windows.cc agent base)
  set_source_files_properties(${for_windows} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

set(table ${PROJECT_SOURCE_DIR}/src/runtimes/table.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
file(STRINGS ${table} OPMETER_RUNTIMES REGEX "^OPMETER_RUNTIME")
list(TRANSFORM OPMETER_RUNTIMES REPLACE "^OPMETER_RUNTIME\\((.*)\\)$" "\\1")

# Sets `result` to the files that match `pattern`, at any depth in these folders of src. In a folder's
# name, * stands for each runtime in the table.
function(opmeter_files result pattern)
  set(patterns "")
  foreach(folder ${ARGN})
    foreach(runtime ${OPMETER_RUNTIMES})
      string(REPLACE "*" ${runtime} own ${folder})
      list(APPEND patterns ${PROJECT_SOURCE_DIR}/src/${own}/${pattern})
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES patterns)
  set(files "")
  if(patterns)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${patterns})
  endif()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# A source whose name ends in a system's name is built only for that system. Every system but Windows
# is "posix", and Android is "linux" too.
if(WIN32)
  set(OPMETER_OTHER_SYSTEMS "posix|linux|macos")
  add_compile_definitions(NOMINMAX=1)
elseif(APPLE)
  set(OPMETER_OTHER_SYSTEMS "windows|linux")
else()
  set(OPMETER_OTHER_SYSTEMS "windows|macos")
endif()

macro(opmeter_sources result)
  opmeter_files(${result} *.cc ${ARGN})
  list(FILTER ${result} EXCLUDE REGEX "[/_](${OPMETER_OTHER_SYSTEMS})\\.cc$")
endmacro()

# opmeter_library(<layer> [FOLDERS <folders of src>...] [USES <targets>...])
function(opmeter_library layer)
  cmake_parse_arguments(arg "" "" "FOLDERS;USES" ${ARGN})
  opmeter_sources(sources ${arg_FOLDERS})
  add_library(opmeter_${layer} STATIC ${sources})
  target_include_directories(opmeter_${layer} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(opmeter_${layer} PUBLIC ${arg_USES})
  opmeter_unity(opmeter_${layer})
  opmeter_files(protos *.proto ${arg_FOLDERS})
  opmeter_files(flatbuffers *.fbs ${arg_FOLDERS})
  opmeter_schemas(opmeter_${layer} ${protos} ${flatbuffers})
endfunction()

# Compiles .proto and .fbs files into a target. src/a/b.proto is included as "a/b.pb.h", and
# src/a/b.fbs as "a/b_generated.h".
function(opmeter_schemas target)
  foreach(source ${ARGN})
    file(RELATIVE_PATH stem ${PROJECT_SOURCE_DIR}/src ${source})
    cmake_path(REMOVE_EXTENSION stem)
    set(stem ${OPMETER_GENERATED_DIR}/${stem})
    if(source MATCHES "\\.proto$")
      set(outputs ${stem}.pb.h ${stem}.pb.cc)
      set(command protobuf::protoc -I ${PROJECT_SOURCE_DIR}/src --cpp_out ${OPMETER_GENERATED_DIR})
      set_source_files_properties(${stem}.pb.cc PROPERTIES COMPILE_OPTIONS -w)
    else()
      cmake_path(GET stem PARENT_PATH folder)
      set(outputs ${stem}_generated.h)
      set(command ${OPMETER_FLATC} --cpp --scoped-enums -o ${folder})
    endif()
    add_custom_command(OUTPUT ${outputs} COMMAND ${command} ${source} DEPENDS ${source} VERBATIM)
    target_sources(${target} PRIVATE ${outputs})
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC ${OPMETER_GENERATED_DIR})
endfunction()
