opmeter_library(profile
  SOURCES branches.cc kernels.cc merge.cc recorded.cc recorded_merge.cc timeline.cc validate.cc
  USES opmeter_base fmt::fmt)
