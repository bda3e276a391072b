# The desk half's libraries. `./dev` installs them from Debian.

set(missing "")
find_package(Threads REQUIRED)
foreach(pair Boost:libboost-dev cereal:libcereal-dev CLI11:libcli11-dev fmt:libfmt-dev
             nlohmann_json:nlohmann-json3-dev PkgConfig:pkgconf Protobuf:libprotobuf-dev
             simdjson:libsimdjson-dev TBB:libtbb-dev ZLIB:zlib1g-dev zstd:libzstd-dev)
  string(REPLACE : ";" pair ${pair})
  list(POP_FRONT pair name package)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()

# Debian gives these no usable CMake package.
foreach(name cpp-httplib flatbuffers libzip libutf8proc libxxhash)
  string(REGEX REPLACE "^lib" "" short ${name})
  if(PkgConfig_FOUND)
    pkg_check_modules(${short} QUIET IMPORTED_TARGET ${name})
  endif()
  if(NOT ${short}_FOUND)
    list(APPEND missing lib${short}-dev)
  endif()
endforeach()

if(PkgConfig_FOUND)
  pkg_check_modules(prometheus QUIET IMPORTED_TARGET prometheus-cpp-core)
endif()
if(NOT prometheus_FOUND)
  list(APPEND missing prometheus-cpp-dev)
endif()

find_program(OPMETER_FLATC flatc)
if(NOT OPMETER_FLATC)
  list(APPEND missing flatbuffers-compiler)
endif()
if(NOT TARGET protobuf::protoc)
  list(APPEND missing protobuf-compiler)
endif()
if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "opmeter needs these Debian packages, or their equivalents: ${missing}")
endif()
