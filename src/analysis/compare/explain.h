#pragma once

#include <vector>

#include "analysis/compare/comparison.h"

namespace opmeter {

// Each sets the groups and their matched share. Neither side may be empty.

// a[i] and b[i] ran in turns. Groups are scaled to the comparison's `whole`, which was measured
// with no profiler, and the rest is unattributed.
void ExplainPairs(const Both<std::vector<Observed>>& processes, Comparison& comparison);

// The processes ran apart. It also sets the basis and the whole, which are means over them.
void ExplainApart(const Both<std::vector<Observed>>& processes, Comparison& comparison);

}  // namespace opmeter
