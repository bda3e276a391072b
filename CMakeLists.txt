cmake_minimum_required(VERSION 3.25)
project(opmeter VERSION 0.1.0 LANGUAGES C CXX)

option(OPMETER_DESK "Build the command, not only the code that ships inside apps" ON)
option(OPMETER_TESTS "Build the tests and benchmarks" OFF)

include(cmake/Targets.cmake)

add_subdirectory(src/libopmeter)
if(OPMETER_DESK)
  include(cmake/Dependencies.cmake)
  foreach(layer base io tensor profile formats graph analysis report runtimes worker runner cli)
    add_subdirectory(src/${layer})
  endforeach()
endif()

if(OPMETER_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(OPMETER_DESK)
    add_subdirectory(bench)
  endif()
endif()
