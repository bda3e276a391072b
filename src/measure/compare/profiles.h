#pragma once

#include <functional>
#include <vector>

#include "measure/compare/contenders.h"

namespace opmeter {

// Profiles pairs of fresh workers that take turns. Each profile is linked and corrected. For the
// mean, a mix's profile is of all of its time, and otherwise of its middle run.
Result<Both<std::vector<Observed>>> ProfileInTurns(const Both<const Contender*>& sides,
                                                   Metric metric, Nanos budget,
                                                   const std::function<void(double)>& progress);

// Roughly, of the fewest pairs, which that budget may not cover.
Nanos LeastTimeToProfile(const Both<const Contender*>& sides, Metric metric, Nanos budget);

}  // namespace opmeter
