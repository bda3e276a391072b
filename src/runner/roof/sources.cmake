target_sources(opmeter_runner PRIVATE roof/kernels.cc roof/measure.cc roof/roof.cc)
target_link_libraries(opmeter_runner PRIVATE PkgConfig::hwy PkgConfig::xxhash Threads::Threads)
# Every build shares one cache of roofs, so every build's kernels must run at full speed.
set_source_files_properties(roof/kernels.cc PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
