opmeter_library(tensor SOURCES difference.cc elements.cc scale.cc tensor.cc USES opmeter_base fmt::fmt)
