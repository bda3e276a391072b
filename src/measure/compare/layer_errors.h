#pragma once

#include <span>
#include <vector>

#include "analysis/compare/accuracy.h"
#include "analysis/compare/comparison.h"
#include "measure/setup.h"

namespace opmeter {

// The error of B's layers against A's, by falling own noise. Each sample has both sides' inputs.
// The layers' times are medians over the profiles. With a budget, their harm is measured too.
Result<std::vector<LayerError>> MeasureLayers(const Both<const Setup*>& sides,
                                              std::span<const Both<std::vector<Tensor>>> samples,
                                              const Both<std::span<const Observed>>& profiles,
                                              const AccuracyBudget& budget = {});

}  // namespace opmeter
