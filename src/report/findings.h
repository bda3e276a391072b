#pragma once

#include <string>

#include "analysis/summary.h"
#include "report/style.h"

namespace opmeter {

// The first few in full, after an empty line. Empty if there are none.
std::string RenderFindings(const Summary& summary, const Style& style);

}  // namespace opmeter
