target_sources(opmeter_formats PRIVATE
  opr/contents.cc opr/model.cc opr/operators.cc opr/process.cc opr/reader.cc opr/version1.cc)
