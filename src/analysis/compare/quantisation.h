#pragma once

#include <optional>

#include "analysis/compare/comparison.h"

namespace opmeter {

// Where one side is an ONNX model, the other is that model quantised, and both are linked: the
// nodes that quantising made slower. `has_dot_products` is whether the processor multiplies and
// adds int8 in one step.
void AdviseOnQuantisation(std::optional<bool> has_dot_products, Comparison& comparison);

}  // namespace opmeter
