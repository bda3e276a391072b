# The part of base that the desk uses. libopmeter builds all of it for apps.
opmeter_library(base SOURCES hash.cc os_control_group.cc os_files.cc os_posix.cc panic.cc privacy.cc status.cc text_buffer.cc
  USES ${CMAKE_DL_LIBS})
