opmeter_library(profile SOURCES kernels.cc merge.cc timeline.cc validate.cc USES opmeter_base fmt::fmt)
