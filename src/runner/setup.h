#pragma once

#include <string>
#include <vector>

#include "io/temp_dir.h"
#include "runner/drivers/driver.h"
#include "runner/inputs/inputs.h"
#include "runner/worker_process.h"
#include "runner/workload/workload.h"

namespace opmeter {

// A model, and all that a worker needs to load it.
struct Setup {
  Model model;
  const Driver* driver;
  SessionConfig config;
  std::string wheel_version;
  std::vector<Warning> warnings;
  WorkerOptions worker;
  std::vector<Setting> flags;    // That ask for this config, without their leading "--".
  std::optional<TempDir> cache;  // What a backend builds as it loads, for its later loads.
};

// Reads the model and finds its runtime. The config's library may be empty, or a folder: see
// FindRuntime. Errors name the model.
Result<Setup> Prepare(const SessionConfig& config, WorkerOptions options);

struct LoadedWorker {
  Worker worker;
  worker::Loaded loaded;
};

// A fresh worker with the model loaded under `config`, which is the set-up's or a variant of it.
Result<LoadedWorker> Load(const Setup& setup, const SessionConfig& config);

// Of one more run. Those that are not tensors are left out, with a warning.
Result<std::vector<Tensor>> ComputeOutputs(Worker& worker, std::vector<Tensor> inputs,
                                           std::vector<Warning>& warnings);

// Sets the profile's source, and adds the warnings of the set-up and the inputs.
void DescribeSource(const Setup& setup, const worker::Loaded& loaded, const Inputs& inputs,
                    Profile& profile);
// After DescribeSource.
void DescribeWorkload(const Workload& workload, Profile& profile);

// With the threads that the workload was recorded with, unless the config sets them.
SessionConfig LikeWorkload(SessionConfig config, const Workload& workload);

}  // namespace opmeter
