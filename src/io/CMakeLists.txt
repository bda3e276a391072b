opmeter_library(io
  SOURCES atomic_file.cc cleanup.cc decoders.cc file.cc input.cc subprocess.cc temp_dir.cc
  USES opmeter_base fmt::fmt Threads::Threads ZLIB::ZLIB zstd::libzstd_shared)
