opmeter_library(runner
  SOURCES
    calibration.cc
    compare/contenders.cc
    compare/live.cc
    compare/lockstep.cc
    compare/profiles.cc
    compare/tune.cc
    conditions.cc
    diagnosis.cc
    drivers/driver.cc
    drivers/litert.cc
    drivers/onnxruntime.cc
    drivers/tensorflow.cc
    first_run.cc
    inputs/export_config.cc
    inputs/files.cc
    inputs/inputs.cc
    inputs/roles.cc
    inputs/shapes.cc
    inputs/values.cc
    installation.cc
    machine.cc
    mix.cc
    operator_profile.cc
    run_model.cc
    setup.cc
    sampling.cc
    scaling.cc
    schedule.cc
    worker_process.cc
    workload/recorded.cc
    workload/workload.cc
  USES opmeter_analysis opmeter_formats opmeter_graph opmeter_protocol nlohmann_json::nlohmann_json)
add_dependencies(opmeter_runner opmeter-worker)

target_sources(opmeter_runner PRIVATE
  record/folder.cc record/kept_inputs.cc record/program.cc record/witness.cc)
include(roof/sources.cmake)
