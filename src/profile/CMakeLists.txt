opmeter_library(profile
  SOURCES branches.cc kernels.cc merge.cc recorded.cc recorded_merge.cc secrets.cc timeline.cc
    validate.cc work/onnx.cc work/work.cc
  USES opmeter_base fmt::fmt)
