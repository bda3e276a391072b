#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "analysis/compare/comparison.h"
#include "analysis/compare/optimisation.h"
#include "report/style.h"

namespace opmeter {

struct ComparisonView {
  std::size_t top = 8;                // Rows of operators.
  std::optional<double> gate;         // The share by which B may be slower.
  bool folds = true;                  // Repeated blocks.
  std::optional<double> memory_gate;  // The share by which B's peak memory may be larger.

  // The worse of the gates that are set, or nothing if none is.
  std::optional<Gate> GateOf(const Comparison& comparison) const {
    if (!gate && !memory_gate) return std::nullopt;
    return Worse(gate ? CheckGate(comparison, *gate) : Gate::kPassed,
                 memory_gate ? CheckMemoryGate(comparison, *memory_gate) : Gate::kPassed);
  }

  const std::vector<OperatorGroup>& RowsOf(const Comparison& comparison) const {
    return folds ? comparison.layers : comparison.groups;
  }
};

std::string RenderText(const Comparison& comparison, const ComparisonView& view,
                       const Style& style);
// For a pull request. Whatever a model or a file supplies is set as code, so it stays text.
std::string RenderMarkdown(const Comparison& comparison, const ComparisonView& view);
// An object for one model, and an array for several.
std::string RenderJson(std::span<const Comparison> comparisons, const ComparisonView& view);

std::string RenderText(const Tuning& tuning, const Style& style);
std::string RenderJson(const Tuning& tuning);

std::string RenderText(const Optimisation& result, const Style& style);
std::string RenderJson(const Optimisation& result);

}  // namespace opmeter
