#pragma once

#include <string>

#include "runtimes/tensorflow/desk/stat_summary.h"

// TensorFlow's own texts, to the byte, for scripts that parse them.
namespace opmeter {

// As RunStats.summary() gives it: the top ten, the types and the totals.
std::string RenderTensorFlowSummary(const StatSummary& summary);

// As StatSummarizer::GetOutputString() gives it.
std::string RenderTensorFlowFull(const StatSummary& summary);

}  // namespace opmeter
