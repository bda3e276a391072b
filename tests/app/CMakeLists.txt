if(CMAKE_CROSSCOMPILING)
  # Debian's source of it, since its library is for this machine.
  set(source /usr/src/googletest/googletest)
  add_library(app_gtest STATIC ${source}/src/gtest-all.cc ${source}/src/gtest_main.cc)
  target_include_directories(app_gtest SYSTEM PUBLIC ${source}/include PRIVATE ${source})
  target_compile_options(app_gtest PRIVATE -O0)
else()
  find_package(GTest REQUIRED)
  add_library(app_gtest INTERFACE)
  target_link_libraries(app_gtest INTERFACE GTest::gtest_main)
endif()

add_library(android_double SHARED doubles/android.cc)
set_target_properties(android_double PROPERTIES OUTPUT_NAME android CXX_VISIBILITY_PRESET default)

# So that it is linted. tests/e2e/test_hook_onnxruntime.py builds its own copy.
add_library(apk_double OBJECT doubles/apk.c)

set(src ${PROJECT_SOURCE_DIR}/src)
add_executable(app_tests
  lifetime_test.cc recorder_test.cc sampler_test.cc session_test.cc sinks_test.cc telemetry_test.cc
  ${src}/formats/opr/contents.cc ${src}/formats/opr/version1.cc
  ${src}/app/sinks/os_atrace.cc ${src}/app/sinks/os_signpost.cc)
target_include_directories(app_tests PRIVATE ${src} doubles)
target_compile_options(app_tests PRIVATE -O0)
opmeter_unity(app_tests)
# The sinks have functions of the same names.
set_source_files_properties(${src}/app/sinks/os_atrace.cc ${src}/app/sinks/os_signpost.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(app_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/../fixtures")
target_link_libraries(app_tests PRIVATE opmeter::static android_double app_gtest)
add_test(NAME App.Tests COMMAND app_tests --gtest_brief=1)

if(CMAKE_CXX_FLAGS MATCHES "sanitize")
  return()
endif()

# An app in C: it is linked by the C driver, with every object, and so without libstdc++.
add_subdirectory(in_c)
add_test(NAME App.IsSmallAndNeedsOnlyTheCLibraries
  COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:opmeter_shared> -DSTRIP=${CMAKE_STRIP}
          -DNM=${CMAKE_NM} -DREADELF=${CMAKE_READELF} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_library.cmake)
