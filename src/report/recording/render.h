#pragma once

#include <string>

#include "analysis/summary.h"
#include "core/profile/recorded.h"
#include "report/style.h"

namespace opmeter {

// What belongs to no one model: the processes' states, what was running, their stages and losses.
std::string RenderProcesses(std::span<const Summary> summaries, const Style& style);
// A model's shapes, slowest runs, sessions and errors.
std::string RenderRecorded(const Recorded& recorded, const Style& style);
// For a recorded model that has none.
std::string RenderWayToOperators(const Summary& summary);

}  // namespace opmeter
