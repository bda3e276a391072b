#pragma once

#include <span>
#include <vector>

#include "measure/schedule.h"
#include "measure/workload/workload.h"

namespace opmeter {

struct ChosenCase {
  std::size_t place;
  ProfiledCase shares;
};

// At most so many cases that together stand for the whole mix's time, from the quickest to the
// slowest. `latencies` has each case's, or 0 for one to leave out.
std::vector<ChosenCase> ChooseCases(const Workload& workload, std::span<const Nanos> latencies,
                                    double most);

// Runs a workload of several cases in whole cycles, and then says which cases are worth profiling.
class MixRunner {
 public:
  // The worker and the inputs, one for each case, must outlast it.
  MixRunner(Worker& worker, const Workload& workload, std::span<const Inputs> inputs);

  // It ends a cycle that it has begun, unless the request's number of runs is reached.
  Result<agent::Timings> Run(const agent::RunMany& request);

  // As above, by the runs so far.
  std::vector<ChosenCase> ChooseCases() const;
  std::size_t cycle_length() const { return cycle_.size(); }

 private:
  Worker& worker_;
  const Workload& workload_;
  std::span<const Inputs> inputs_;
  std::vector<std::size_t> cycle_;
  std::uint64_t done_ = 0;
  std::vector<std::vector<Nanos>> latencies_;  // Of each case.
};

}  // namespace opmeter
