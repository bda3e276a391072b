#pragma once

#include <string>

#include "analysis/summary.h"
#include "report/style.h"

namespace opmeter {

// The first few in full, after an empty line. Empty if there are none. It leaves out what was
// said of the same model's earlier phases.
std::string RenderFindings(const Summary& summary, std::span<const Summary> earlier,
                           const Style& style);

}  // namespace opmeter
