target_sources(opmeter_runtimes PRIVATE litert/compiled.cc litert/library.cc litert/session.cc)
