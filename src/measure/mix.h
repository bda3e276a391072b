#pragma once

#include <span>
#include <vector>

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

}  // namespace opmeter
