target_sources(opmeter_analysis PRIVATE
  findings/backends.cc findings/findings.cc findings/machine.cc findings/operators.cc findings/runs.cc
  findings/set_up.cc findings/tail.cc)
