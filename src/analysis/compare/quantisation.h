#pragma once

#include <optional>

#include "analysis/compare/comparison.h"

namespace opmeter {

// Where one side is an ONNX model and the other is that model quantised: the nodes that quantising
// made slower. `has_dot_products` is whether the processor multiplies and adds int8 in one step.
std::optional<QuantisationAdvice> AdviseOnQuantisation(const Comparison& comparison,
                                                       std::optional<bool> has_dot_products);

}  // namespace opmeter
