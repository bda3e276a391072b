target_sources(opmeter_formats PRIVATE
  opr/contents.cc opr/model.cc opr/process.cc opr/reader.cc opr/totals.cc)
