cmake_minimum_required(VERSION 3.25)
project(opmeter VERSION 0.1.0 LANGUAGES C CXX)

option(OPMETER_DESK "Build the command, not only the code that ships inside apps" ON)
option(OPMETER_PYTHON "Build the native module of the Python package" OFF)
option(OPMETER_JAVA "Build the JNI libraries" OFF)
option(OPMETER_TESTS "Build the tests and benchmarks" OFF)

include(cmake/Targets.cmake)

if(OPMETER_DESK)
  # The command finds its libraries there.
  set(CMAKE_INSTALL_LIBDIR lib)
endif()

add_subdirectory(src/libopmeter)
if(OPMETER_DESK)
  include(cmake/Dependencies.cmake)
  foreach(layer base io tensor profile formats graph analysis report runtimes worker runner
                metrics serve cli libopmeter_analysis)
    add_subdirectory(src/${layer})
  endforeach()
  # No measured loop is in these layers, and -O1 compiles sooner.
  foreach(target opmeter opmeter_report opmeter_runner)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
  add_subdirectory(bindings/python)
endif()
if(OPMETER_JAVA)
  add_subdirectory(bindings/java)
endif()

if(OPMETER_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(OPMETER_DESK)
    add_subdirectory(bench)
  endif()
endif()
