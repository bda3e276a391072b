#pragma once

#include "analysis/compare/tuning.h"
#include "measure/compare/live.h"

namespace opmeter {

// Settings that the config gives are kept, and the others are raced one at a time.
Result<Tuning> Tune(const SessionConfig& config, Workload workload, const LiveRequest& request);

}  // namespace opmeter
