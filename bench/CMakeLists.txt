find_package(benchmark REQUIRED)

set(loops bare_loop bare_loop_litert bare_loop_tensorflow)
foreach(loop ${loops})
  add_executable(${loop} EXCLUDE_FROM_ALL ${loop}.cc)
  target_include_directories(${loop} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${loop} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

add_executable(status_bench EXCLUDE_FROM_ALL status_bench.cc)
target_link_libraries(status_bench PRIVATE opmeter_base benchmark::benchmark_main)

foreach(loop event_loop hook_loop)
  add_executable(${loop} EXCLUDE_FROM_ALL ${loop}.cc)
  target_include_directories(${loop} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${loop} PRIVATE opmeter::opmeter Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

add_library(address_sampler MODULE EXCLUDE_FROM_ALL address_sampler.c)
target_compile_definitions(address_sampler PRIVATE _GNU_SOURCE)

add_custom_target(benchmarks DEPENDS ${loops} address_sampler event_loop hook_loop status_bench)
