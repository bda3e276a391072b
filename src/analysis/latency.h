#pragma once

#include <span>

#include "analysis/summary.h"

namespace opmeter {

// `series` is in order of time, and not empty.
Latency DescribeLatency(Nanos first, std::span<const Nanos> series);

}  // namespace opmeter
