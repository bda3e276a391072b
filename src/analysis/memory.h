#pragma once

#include "analysis/compare/comparison.h"
#include "analysis/summary.h"

namespace opmeter {

MemorySummary SplitMemory(const MemoryProfile& memory);

MemoryChange ExplainMemory(const Both<MemoryProfile>& sides);

}  // namespace opmeter
