target_sources(opmeter_formats PRIVATE kineto/collector.cc kineto/launches.cc kineto/reader.cc)
