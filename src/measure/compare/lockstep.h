#pragma once

#include <functional>
#include <vector>

#include "measure/compare/contenders.h"

// Two workers are alive at once and take short turns, in random order, on the same cores, so that
// whatever the machine does falls on both. Each pair of workers is fresh. On two machines,
// one side takes all of its turns and then the other does.
namespace opmeter {

struct RaceRequest {
  Metric metric{};
  std::uint32_t callers = 1;
  Nanos budget{};  // It is passed if the fewest pairs need more.
  std::size_t fewest_pairs = kFewestProcesses;
  // If a link is lost, or the user stops the command, the race is of the pairs that were finished.
  bool may_end_early = false;
  std::function<void(double)> progress = [](double) {};
};

struct Race {
  std::vector<PairedRuns> pairs;
  // Of each worker, alone and unpinned, before the turns. Its latencies are of consecutive runs.
  Both<std::vector<Measurement>> alone;
  // For each side, how long a thread waited for a core during the turns, and how long those took.
  Both<Nanos> waited{};
  Both<Nanos> in_turns{};
  Both<ProcessorState> processors;  // At their worst.
};

// Roughly, of the fewest pairs, which the budget may not cover.
Nanos LeastTimeToRace(const Both<const Contender*>& sides, const RaceRequest& request);
// A budget with which each process makes enough runs for a verdict on the request's metric.
Nanos BudgetForEnoughRuns(const Both<const Contender*>& sides, const RaceRequest& request);

// The number of pairs follows from the clock and never from their results.
Result<Race> RunRace(const Both<const Contender*>& sides, const RaceRequest& request);

}  // namespace opmeter
