target_sources(opmeter_runtimes PRIVATE tensorflow/session.cc)
