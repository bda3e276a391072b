# cmake -S examples -B build -DCMAKE_PREFIX_PATH=<where opmeter is installed> [-D...]
cmake_minimum_required(VERSION 3.16)
project(opmeter_examples LANGUAGES C CXX)

if(NOT TARGET opmeter::opmeter)
  find_package(opmeter REQUIRED)
endif()

# Where the examples start at wmain, MinGW has to be told.
set(wide_main $<$<BOOL:${MINGW}>:-municode>)

add_executable(stages stages.c)
target_link_libraries(stages PRIVATE opmeter::opmeter ${wide_main})

if(LITERT_LIBRARY)
  add_executable(litert_app litert_app.c)
  target_link_libraries(litert_app PRIVATE opmeter::static ${LITERT_LIBRARY})
endif()

if(ONNXRUNTIME_LIBRARY AND ONNXRUNTIME_INCLUDE)
  add_executable(onnxruntime_app onnxruntime_app.cc)
  target_compile_features(onnxruntime_app PRIVATE cxx_std_17)
  target_include_directories(onnxruntime_app SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE})
  target_link_libraries(onnxruntime_app PRIVATE opmeter::opmeter ${ONNXRUNTIME_LIBRARY} ${wide_main})
endif()
