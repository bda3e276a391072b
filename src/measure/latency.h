#pragma once

#include <span>

#include "measure/setup.h"

namespace opmeter {

// A decoder's step of this length varies little, and is run only a few times.
inline constexpr Nanos kLongStep = std::chrono::seconds(1);

struct Latencies {
  Measurement measurement;  // Without its load time, its cases and the profiler's part.
  std::vector<std::vector<Nanos>> of_cases;  // With the warm-up's runs. Only for a mix.
  ProcessorState processor;
};

// Warms up and times a worker that has run each of the workload's cases once. `first_run` is the
// very first of those runs, and `inputs` has each case's. If the link is lost after some runs were
// timed, it gives those runs.
Result<Latencies> MeasureLatencies(Target& target, LoadedWorker& side, const Workload& workload,
                                   std::span<const Inputs> inputs, const agent::Timings& first_run,
                                   const agent::Budget& budget, const ProgressReport& progress);

}  // namespace opmeter
