#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/compare/comparison.h"

namespace opmeter {

// Layers of a quantised model to leave in float.
struct FloatLayers {
  std::vector<std::string> layers;  // By their main nodes.
  std::vector<std::string> nodes;
};

// Ever larger choices, each of which at least halves the harm that the last one left. Layers that
// lose most for the time that they gain come first.
std::vector<FloatLayers> ChooseFloatLayers(std::span<const LayerError> errors);

}  // namespace opmeter
