#pragma once

#include <vector>

#include "measure/compare/lockstep.h"
#include "measure/target/worker.h"

namespace opmeter {

// What `compare`, `tune` and `optimize` are asked.
struct LiveRequest {
  WorkloadRequest workload;
  Metric metric{};
  std::uint32_t callers = 1;
  double threshold = kDefaultThreshold;
  Nanos budget{};
  bool compares_layers = false;
  bool weighs_memory = false;
  // If the link is lost, or the user stops the command, the result is what was measured until then.
  bool may_end_early = false;
  WorkerOptions worker;
  std::shared_ptr<Target> target_of_b;  // Null unless `compare` has B on another machine.
  ProgressReport progress = [](std::string_view, double) {};
  std::function<void(std::string_view)> announce = [](std::string_view) {};
};

// Announces it if the work, which `why` describes, is expected to take well over the budget.
void AnnounceIfLonger(const LiveRequest& request, Nanos expected, std::string_view why);

// Warns if the sides have different numbers of threads, and other work kept them waiting.
std::optional<Warning> WarnOfLoad(const Both<const Contender*>& sides, const Race& race,
                                  std::uint32_t callers);

// All of a comparison but its operators, and a decoder's outputs.
Comparison JudgeRace(const Both<const Contender*>& sides, const Race& race,
                     const LiveRequest& request);
// Adds the operators, from processes that were profiled in turns.
void AddOperators(const Both<const Contender*>& sides, const Both<std::vector<Observed>>& processes,
                  Comparison& comparison);
// `first` are the sides of the first phase. Does nothing if the model is not a decoder.
Status AddDecodersOutputs(const Both<const Setup*>& setups, const Both<const Contender*>& first,
                          const LiveRequest& request, Comparison& comparison);

// One comparison, or one for each of a decoder's phases. It also gives each side's profiles, as
// `run` would.
Result<std::vector<Comparison>> CompareLive(const Both<SessionConfig>& configs,
                                            const LiveRequest& request,
                                            Both<std::vector<Profile>>& profiles);

}  // namespace opmeter
