opmeter_library(tensor SOURCES elements.cc tensor.cc USES opmeter_base fmt::fmt)
