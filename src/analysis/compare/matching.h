#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analysis/compare/layers.h"

namespace opmeter {

// From the surest. A group has the weakest of the kinds that it was made with.
enum class MatchedBy : std::uint8_t { kName, kTensor, kStructure, kFamily, kNothing };

struct Match {
  std::array<std::vector<std::size_t>, 2> layers;  // Of A and of B, in order.
  MatchedBy by = MatchedBy::kNothing;
};

// Every layer is in one match. docs/compare.md gives the rules.
std::vector<Match> MatchLayers(const std::vector<Layer>& a, const std::vector<Layer>& b);

}  // namespace opmeter
