#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/summary.h"
#include "report/style.h"

namespace opmeter {

// XNNPACK's "Convolution (NHWC, F32) DWConv" is told apart by its end, and not by its layout.
std::string ShortType(const std::string& type);

// The type and name of these operators, after a heading for them.
std::vector<std::string> OperatorLabels(const Summary& summary,
                                        std::span<const OperatorSummary> shown, std::size_t width);

// One row a line, with bars, ending in the rest and the unattributed time.
std::string RenderTable(const Summary& summary, const Breakdown& table, const Style& style);

// The largest operators that are unlike their siblings in the other blocks.
std::string RenderOddBlocks(const Summary& summary, const Style& style);

// The same shares as a line or two of running text.
std::string RenderBrief(const Breakdown& table, const Style& style);

// One line for each size of a sweep.
std::string RenderSweep(std::span<const Summary> summaries, const Style& style);

// For a column beside its label, which for a kernel already is its apparent type.
const std::string& TypeToShow(const OperatorSummary& op);

}  // namespace opmeter
