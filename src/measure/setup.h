#pragma once

#include <string>
#include <vector>

#include "measure/inputs/inputs.h"
#include "measure/target/sending.h"
#include "measure/target/worker.h"
#include "measure/workload/workload.h"
#include "runtimes/driver.h"

namespace opmeter {

// It is sent when it is first needed, so that a mistake in the flags is found before that wait.
struct ModelToSend {
  std::filesystem::path path;
  std::vector<std::string> parts;  // See SendModel.
  std::optional<SentModel> sent;
};

// A model, and all that a worker needs to load it.
struct Setup {
  Model model;
  const Driver* driver;
  agent::Load load;  // Its options are complete, and it asks for no profiling.
  RuntimeLocation location;
  std::vector<Warning> warnings;
  WorkerOptions worker;
  std::vector<Setting>
      flags;  // The flags that give the user's options, without their leading "--".
  std::shared_ptr<const Setup> partner;  // Where a decoder's other phase is in another file.
  Scales scales;
  std::shared_ptr<ModelToSend> to_send;  // Null if the agent opens the model in place.

  // Of a decoder. Null if neither this file nor its partner has that phase.
  const Setup* Of(Phase phase) const;
  const Setup& For(const Workload& workload) const {
    const std::optional<Step>& step = workload.step();
    return step ? *Of(step->phase) : *this;
  }
  const SessionConfig& config() const { return load.config; }
  const Options& options() const { return load.config.options; }
  Target& target() const { return *worker.target; }
  const agent::MachineFacts& machine() const { return target().machine(); }
  // See Driver::explain.
  std::optional<Status> Explain(const Status& error) const {
    return driver->explain == nullptr ? std::nullopt : driver->explain(error, options());
  }
};

// Reads the model, and finds its runtime on the target. Errors
// name the model. The session of a decoder that steps takes the inputs in runtimes/steps.h.
Result<Setup> Prepare(SessionConfig config, WorkerOptions options, Stepping stepping);

// Makes the set-up load a copy of its model that has these taps.
Result<TappedModel> AddTaps(std::span<const Tap> taps, Setup& setup);

// Load does it too, but then in the time that the load takes.
Status SendIfNeeded(const Setup& setup);

struct LoadedWorker {
  Worker worker;
  agent::Loaded loaded;
};

// A fresh worker with the model loaded by `load`, which is the set-up's or a variant of it.
Result<LoadedWorker> Load(const Setup& setup, agent::Load load);

// The outputs of one more run. Outputs that are not tensors are left out, with a warning.
Result<std::vector<Tensor>> ComputeOutputs(Worker& worker, const std::vector<Tensor>& inputs,
                                           std::vector<Warning>& warnings);

// Sets the profile's source, and adds the warnings of the set-up and the inputs.
void DescribeSource(const Setup& setup, const agent::Loaded& loaded, const Inputs& inputs,
                    Profile& profile);
// After DescribeSource.
void DescribeWorkload(const Workload& workload, Profile& profile);

// With the threads that the workload was recorded with, unless the config sets them.
SessionConfig LikeWorkload(SessionConfig config, const Workload& workload);

}  // namespace opmeter
