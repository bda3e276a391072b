target_sources(opmeter_runtimes PRIVATE
  tensorflow/library.cc
  tensorflow/session.cc
  tensorflow/values.cc)
