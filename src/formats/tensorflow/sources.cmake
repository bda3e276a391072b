target_sources(opmeter_formats PRIVATE
  tensorflow/models.cc
  tensorflow/reader.cc
  tensorflow/run_metadata.cc
  tensorflow/step.cc
  tensorflow/summary_log.cc
  tensorflow/summary_text.cc
  tensorflow/timeline.cc)
opmeter_schemas(opmeter_formats tensorflow/run_metadata.proto)
