target_sources(opmeter_formats PRIVATE executorch/blocks.cc executorch/reader.cc)
opmeter_schemas(opmeter_formats executorch/etdump.fbs)
