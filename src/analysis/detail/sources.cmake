target_sources(opmeter_analysis PRIVATE detail/detail.cc detail/run_timeline.cc)
