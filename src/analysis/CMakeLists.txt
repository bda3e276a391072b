opmeter_library(analysis
  SOURCES
    correction.cc disturbance.cc family.cc groups.cc latency.cc names.cc operator_times.cc
    partitions.cc profiler_cost.cc stat_summary.cc statistics.cc summary.cc summary_warnings.cc traffic.cc
  USES opmeter_profile opmeter_tensor Boost::headers)

target_sources(opmeter_analysis PRIVATE
  compare/comparison.cc
  compare/explain.cc
  compare/inference.cc
  compare/layers.cc
  compare/like_shapes.cc
  compare/like_figures.cc
  compare/like_traffic.cc
  compare/matching.cc
  compare/quantisation.cc
  compare/recordings.cc
  compare/saved.cc)

foreach(part detail export findings roofline)
  include(${part}/sources.cmake)
endforeach()
