#pragma once

#include <vector>

#include "graph/graph.h"
#include "profile/profile.h"
#include "runner/schedule.h"
#include "runner/worker_process.h"

namespace opmeter {

// Profiles the model in a fresh worker, and links its operators to the model's nodes. The result
// holds `measurement`, completed with what the correction for the profiler's cost needs.
Result<Profile> ProfileOperators(const SessionConfig& config, const Model& model,
                                 std::vector<Tensor> inputs, Measurement measurement,
                                 const WorkerOptions& options, const ProgressReport& progress);

}  // namespace opmeter
