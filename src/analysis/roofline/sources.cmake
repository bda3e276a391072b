target_sources(opmeter_analysis PRIVATE roofline/roofline.cc)
