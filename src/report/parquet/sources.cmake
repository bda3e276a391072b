target_sources(opmeter_report PRIVATE parquet/rows.cc)
