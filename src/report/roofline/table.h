#pragma once

#include <string>

#include "analysis/summary.h"
#include "report/style.h"

namespace opmeter {

// The largest operators with their rates and places under the roof, and then the roof itself.
std::string RenderRoofline(const Summary& summary, const Breakdown& table, const Style& style);

}  // namespace opmeter
