find_package(benchmark REQUIRED)

add_executable(bare_loop EXCLUDE_FROM_ALL bare_loop.cc)
target_include_directories(bare_loop PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bare_loop PRIVATE ${CMAKE_DL_LIBS})

add_executable(status_bench EXCLUDE_FROM_ALL status_bench.cc)
target_link_libraries(status_bench PRIVATE opmeter_base benchmark::benchmark_main)

add_custom_target(benchmarks DEPENDS bare_loop status_bench)
