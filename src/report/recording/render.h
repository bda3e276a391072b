#pragma once

#include <string>

#include "analysis/summary.h"
#include "profile/recorded.h"
#include "report/style.h"

namespace opmeter {

// What belongs to no one model: its state, what was running, its stages and its losses.
std::string RenderProcess(const Summary& summary, const Style& style);
// A model's shapes, slowest runs, sessions and errors.
std::string RenderRecorded(const Recorded& recorded, const Style& style);

}  // namespace opmeter
