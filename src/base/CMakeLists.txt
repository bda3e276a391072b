opmeter_library(base SOURCES os_posix.cc panic.cc status.cc USES ${CMAKE_DL_LIBS})

# This code ships inside apps, which may have no C++ runtime.
target_compile_options(opmeter_base PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics)
