#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "analysis/detail/detail.h"
#include "report/compare/render.h"

namespace opmeter {

struct PageContent {
  std::span<const Summary> summaries;
  std::span<const Detail> details;  // Of the first summaries. The page counts the others.
  std::span<const Comparison> comparisons;
  ComparisonView view;
  std::size_t first_of_b = 0;   // With comparisons, the summaries before this one are A's.
  std::size_t most_groups = 0;  // Of each comparison.
  const Optimisation* optimisation = nullptr;  // The comparisons are then its confirmations.
};

// One file that needs no other. web/src/data.ts describes the data in it.
std::string RenderHtml(const PageContent& content);

}  // namespace opmeter
