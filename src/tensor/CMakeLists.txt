opmeter_library(tensor SOURCES difference.cc elements.cc tensor.cc USES opmeter_base fmt::fmt)
