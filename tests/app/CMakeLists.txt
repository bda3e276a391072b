# An app in C: it is linked by the C driver, with every object of base, and so without libstdc++.
add_executable(c_app main.c bridge.cc)
target_compile_options(c_app PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti>)
target_link_libraries(c_app PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,opmeter_base>)
set_target_properties(c_app PROPERTIES LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

add_test(NAME App.UsesBaseFromC COMMAND c_app)
add_test(NAME App.NeedsOnlyTheCLibraries
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:c_app>
          -P ${CMAKE_CURRENT_SOURCE_DIR}/check_libraries.cmake)
