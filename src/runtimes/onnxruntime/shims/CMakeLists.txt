opmeter_shim(opmeter_ort_plugin plugin.cc)
add_dependencies(opmeter_shared opmeter_ort_plugin)
set_property(TARGET ${compiled} APPEND PROPERTY COMPILE_DEFINITIONS
  OPMETER_PLUGIN_FILE="${CMAKE_SHARED_MODULE_PREFIX}opmeter_ort_plugin${CMAKE_SHARED_MODULE_SUFFIX}")

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  opmeter_shim(opmeter_preload os_preload.cc)
  target_link_libraries(opmeter_preload PRIVATE opmeter_shared ${CMAKE_DL_LIBS})
endif()
