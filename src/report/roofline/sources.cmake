target_sources(opmeter_report PRIVATE roofline/table.cc)
