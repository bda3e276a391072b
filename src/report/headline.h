#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary.h"
#include "report/style.h"

namespace opmeter {

inline constexpr std::string_view kDot = " · ";

// A label, and as many of the items as fit beside it.
std::string Row(std::string_view label, const std::vector<std::string>& items, const Style& style,
                std::size_t most_lines = 1, std::string_view separator = kDot);

// The lines above the tables: what ran, on what, and how fast.
std::string RenderHeadline(const Summary& summary, const Style& style);

// The lines below them: how far the operator times can be trusted.
std::string RenderFootnotes(const Summary& summary, const Style& style);

// What ran where, if a backend took part of the model.
std::string RenderPartitions(const Summary& summary, const Style& style);

}  // namespace opmeter
