#pragma once

#include <vector>

#include "base/result.h"
#include "core/profile/profile.h"
#include "core/profile/trace_event.h"

namespace opmeter::tflite {

// A profile of the events of LiteRT's profiler. An operator's `branch` is its subgraph, and its
// `index` is its node or, inside a delegate, its place in its partition.
//
// A delegate reports no starts, so its operators are laid end to end after whatever came before.
Result<Profile> ProfileOfEvents(const std::vector<TracedRun>& runs);

}  // namespace opmeter::tflite
