target_sources(opmeter_analysis PRIVATE export/excerpt.cc export/slices.cc)
