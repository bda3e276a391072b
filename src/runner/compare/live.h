#pragma once

#include <vector>

#include "runner/compare/lockstep.h"
#include "runner/schedule.h"

namespace opmeter {

// What `compare` and `tune` are both asked.
struct LiveRequest {
  WorkloadRequest workload;
  Metric metric{};
  std::uint32_t callers = 1;
  double threshold = kDefaultThreshold;
  Nanos budget{};
  WorkerOptions worker;
  ProgressReport progress = [](std::string_view, double) {};
};

// All of a comparison but its operators.
Comparison JudgeRace(const Both<const Contender*>& sides, const Race& race,
                     const LiveRequest& request);

// It also gives one profile of each side, as `run` would.
Result<Comparison> CompareLive(const Both<SessionConfig>& configs, const LiveRequest& request,
                               std::vector<Profile>& profiles);

}  // namespace opmeter
