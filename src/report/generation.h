#pragma once

#include <span>
#include <string>

#include "analysis/summary.h"
#include "report/style.h"

namespace opmeter {

// The line that opens a decoder's phase. Empty for any other summary.
std::string PhaseRow(const Summary& summary, const Style& style);

// One line for each context at which these phases of one decoder were measured.
std::string RenderContexts(std::span<const Summary> phases, const Style& style);

}  // namespace opmeter
