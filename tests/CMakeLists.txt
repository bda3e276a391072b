add_subdirectory(app)
if(NOT OPMETER_DESK)
  return()
endif()

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_executable(unit_tests
  unit/accuracy_test.cc
  unit/advice_test.cc
  unit/blocks_test.cc
  unit/correction_test.cc
  unit/family_test.cc
  unit/findings_test.cc
  unit/formats_test.cc
  unit/hash_test.cc
  unit/inference_test.cc
  unit/inputs_test.cc
  unit/kernels_test.cc
  unit/io_test.cc
  unit/ledger_test.cc
  unit/matching_test.cc
  unit/names_test.cc
  unit/numpy_test.cc
  unit/onnxruntime_reader_test.cc
  unit/opm_test.cc
  unit/privacy_test.cc
  unit/recordings_test.cc
  unit/schedule_test.cc
  unit/statistics_test.cc
  unit/status_test.cc
  unit/summary_test.cc
  unit/text_test.cc
  unit/trace_json_test.cc
  unit/traffic_test.cc
  unit/work_test.cc
  unit/machine_test.cc
  unit/protocol_test.cc
  ../src/agent/os/linux.cc
  ../src/agent/os/processor_linux.cc
  ../src/agent/schedule.cc)
opmeter_unity(unit_tests)
# Optimising the tests' own code takes far longer than running it.
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE
  opmeter_measure opmeter_metrics GTest::gmock GTest::gtest_main rapidcheck)
target_compile_definitions(unit_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")

# Apart, like the worker, because it loads the runtime. tests/e2e/test_abi.py runs it.
add_executable(abi_test runtime/abi_test.cc)
target_compile_options(abi_test PRIVATE -O0)
target_link_libraries(abi_test PRIVATE opmeter_agent GTest::gmock GTest::gtest_main)

add_library(custom_ops MODULE runtime/custom_ops.cc)
target_include_directories(custom_ops PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_library(cuda_double MODULE runtime/cuda_double.cc)
target_include_directories(cuda_double PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cuda_double PRIVATE ${CMAKE_DL_LIBS})

add_executable(rewrite runtime/rewrite.cc)
target_compile_options(rewrite PRIVATE -O0)
target_link_libraries(rewrite PRIVATE opmeter_runtimes)

add_executable(writer runtime/writer.cc)
target_link_libraries(writer PRIVATE opmeter::opmeter Threads::Threads)

# An app's plugin that holds the static library, and so can be unloaded.
add_library(holder MODULE $<TARGET_OBJECTS:opmeter_objects>)
set_target_properties(holder PROPERTIES LINKER_LANGUAGE C)

# So that they are linted. tests/e2e/test_examples.py builds them as a user would.
add_library(examples OBJECT ../examples/litert_app.c ../examples/stages.c)
target_link_libraries(examples PRIVATE opmeter::opmeter)
set(headers $ENV{OPMETER_CACHE}/onnxruntime-headers/include/onnxruntime/core/session)
if(EXISTS ${headers})
  target_sources(examples PRIVATE ../examples/onnxruntime_app.cc programs/cpp_app.cc)
  target_include_directories(examples SYSTEM PRIVATE ${headers})
endif()

# So that they are linted. scripts/classic_tflite.py and tests/e2e/test_hook_tflite.py build them.
add_library(classic_tflite OBJECT programs/tflite_app.c runtime/bionic.c)
target_link_libraries(classic_tflite PRIVATE opmeter::opmeter)

# Compiled in every build, so that it is linted; linked only where there is libFuzzer.
add_library(fuzz_entry OBJECT fuzz/fuzz_reader.cc)
target_link_libraries(fuzz_entry PUBLIC opmeter_runtimes opmeter_protocol)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz_reader ../src/measure/target/replies.cc)
  target_link_libraries(fuzz_reader PRIVATE fuzz_entry -fsanitize=fuzzer)
endif()
