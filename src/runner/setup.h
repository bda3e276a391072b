#pragma once

#include <string>
#include <vector>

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
};

// Reads the model and finds its runtime. The config's library may be empty, or a folder: see
// FindRuntime. Errors name the model.
Result<Setup> Prepare(SessionConfig config, WorkerOptions options);

struct LoadedWorker {
  Worker worker;
  worker::Loaded loaded;
};

// A fresh worker with the model loaded under `config`, which is the set-up's or a variant of it.
Result<LoadedWorker> Load(const Setup& setup, const SessionConfig& config);

// Gives the worker its inputs, and runs once. An error says what to change: it may try other sizes
// than those that `request` led to.
Result<worker::Timings> RunFirst(const Setup& setup, LoadedWorker& side,
                                 const InputRequest& request, const Inputs& inputs);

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
