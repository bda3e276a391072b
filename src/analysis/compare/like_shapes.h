#pragma once

#include <vector>

#include "analysis/compare/comparison.h"

namespace opmeter {

// Compares two sides' recordings of one model on the input shapes that both ran, so that a changed
// mix of shapes is no slowdown. It sets the ratio, the verdict, the mix and the operators' rows.
void CompareLikeShapes(Both<std::vector<Observed>> processes, Comparison& comparison);

}  // namespace opmeter
