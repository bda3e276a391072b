#pragma once

#include <string>

#include "monitor/metrics/metrics.h"

namespace opmeter::metrics {

// Every metric that a recording gives, with its definition and points, for the front ends.
std::string ToJson(const Snapshot& snapshot);

}  // namespace opmeter::metrics
