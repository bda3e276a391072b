#pragma once

#include <span>

#include "analysis/summary.h"
#include "core/profile/recorded.h"

namespace opmeter {

// `series` is in order of time, and not empty.
void DescribeLatency(Nanos first, std::span<const Nanos> series, Summary& summary);

// The counts and the spread of the runs in an app's recording.
void DescribeRuns(const RecordedRuns& runs, Summary& summary);

}  // namespace opmeter
