#pragma once

#include <span>

#include "analysis/summary.h"

namespace opmeter {

// `series` is in order of time, and not empty.
void DescribeLatency(Nanos first, std::span<const Nanos> series, Summary& summary);

}  // namespace opmeter
