#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "analysis/compare/comparison.h"
#include "analysis/compare/optimisation.h"
#include "report/style.h"

namespace opmeter {

struct ComparisonView {
  std::size_t top = 8;         // Rows of operators.
  std::optional<double> gate;  // The share by which B may be slower.
  bool folds = true;           // Repeated blocks.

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
