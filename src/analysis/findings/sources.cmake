target_sources(opmeter_analysis PRIVATE
  findings/backends.cc findings/findings.cc findings/machine.cc findings/operators.cc findings/runs.cc
  findings/tail.cc)
