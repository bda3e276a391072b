#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/profile/profile.h"
#include "measure/target/worker.h"
#include "measure/workload/workload.h"
#include "runtimes/session.h"

namespace opmeter {

inline constexpr std::size_t kMaxSweep = 256;

struct RunRequest {
  SessionConfig session;
  WorkloadRequest workload;
  // Named dimensions, each with the sizes to try.
  std::vector<std::pair<std::string, std::vector<std::int64_t>>> sweep;
  agent::Budget budget;
  bool weighs_memory = false;
  WorkerOptions worker;
  std::function<Status(const std::vector<Tensor>&)> on_outputs;  // May be empty.
  ProgressReport progress = [](std::string_view, double) {};
};

// Gives `keep` one profile for each combination of the sweep's sizes, or for each of a decoder's
// phases, as each is finished. Latency comes from one worker that never profiles, and operator
// times from another, started after the first has ended. If the link is lost, `keep` still gets the
// latencies that were measured.
Status RunModel(const RunRequest& request, const std::function<void(Profile)>& keep);

}  // namespace opmeter
