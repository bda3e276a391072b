#pragma once

#include <span>
#include <string>

#include "analysis/summary.h"
#include "report/style.h"

namespace opmeter {

// Each summary's first table in full and its others in brief. A sweep ends with its sizes side by
// side. Warnings are left to the caller, for stderr.
// With a number of tensors to list, it shows where the memory goes in place of the operators.
std::string RenderText(std::span<const Summary> summaries, const Style& style,
                       std::size_t tensors = 0);

}  // namespace opmeter
