opmeter_library(analysis
  SOURCES
    correction.cc family.cc groups.cc latency.cc operator_times.cc partitions.cc stat_summary.cc statistics.cc
    summary.cc
  USES opmeter_profile Boost::headers)
