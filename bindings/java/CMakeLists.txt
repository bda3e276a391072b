# The recorder's JNI library needs only libopmeter. The other is built with the desk half.
if(NOT ANDROID)
  find_package(JNI REQUIRED COMPONENTS JVM)
endif()

function(opmeter_jni name source library)
  add_library(${name} SHARED src/main/c/${source} src/main/c/convert.c)
  target_include_directories(${name} SYSTEM PRIVATE ${JNI_INCLUDE_DIRS})
  target_link_libraries(${name} PRIVATE ${library})
  set_target_properties(${name} PROPERTIES
    C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

opmeter_jni(opmeter_jni recorder.c opmeter::opmeter)
if(OPMETER_DESK)
  opmeter_jni(opmeter_analysis_jni analysis.c opmeter::analysis)
endif()
