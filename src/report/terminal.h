#pragma once

#include <span>
#include <string>

#include "analysis/summary.h"
#include "report/style.h"

namespace opmeter {

// Each summary's first table in full and its others in brief. A sweep ends with its sizes side by
// side. Warnings are left to the caller, for stderr.
std::string RenderText(std::span<const Summary> summaries, const Style& style);

}  // namespace opmeter
