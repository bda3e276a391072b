opmeter_library(profile SOURCES merge.cc timeline.cc validate.cc USES opmeter_base fmt::fmt)
