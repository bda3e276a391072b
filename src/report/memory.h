#pragma once

#include <span>
#include <string>

#include "analysis/compare/comparison.h"
#include "analysis/summary.h"
#include "report/json_values.h"
#include "report/style.h"

namespace opmeter {

// `top` limits the rows of tensors.
std::string RenderMemory(const MemorySummary& memory, std::size_t top, const Style& style);
std::string RenderMemory(const MemoryChange& change, std::size_t top, const Style& style);

Json ToJson(const MemorySummary& memory);
Json ToJson(const MemoryChange& change);

// Such as "+1.20 MB".
std::string FormatByteChange(const Both<std::uint64_t>& bytes);

}  // namespace opmeter
