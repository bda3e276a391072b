#pragma once

#include <span>
#include <vector>

#include "measure/setup.h"

namespace opmeter {

// For decoders, a workload of prefill and one of decode at each context, which every side can run.
// For other models, just the common workload.
Result<std::vector<Workload>> SplitIntoPhases(Workload common, const WorkloadRequest& request,
                                              std::span<const Setup* const> sides);

}  // namespace opmeter
