# The programs of tests/e2e/test_windows_app.py, built against the installed package as an app is.
cmake_minimum_required(VERSION 3.22)
project(opmeter_on_windows LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
find_package(opmeter REQUIRED)
add_subdirectory(../../../examples examples)

add_executable(driver driver_windows.cc)
target_include_directories(driver SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE})
target_link_libraries(driver PRIVATE opmeter::static ${ONNXRUNTIME_LIBRARY} -municode)

add_executable(writer ../../runtime/writer.cc)
target_link_libraries(writer PRIVATE opmeter::opmeter)
