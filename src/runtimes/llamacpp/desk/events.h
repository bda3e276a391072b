#pragma once

#include <vector>

#include "base/result.h"
#include "core/profile/profile.h"
#include "core/profile/trace_event.h"

namespace opmeter::llamacpp {

// With each operator's operands and work.
Result<Profile> ProfileOfEvents(const std::vector<TracedRun>& runs);

}  // namespace opmeter::llamacpp
