#pragma once

#include <vector>

#include "analysis/compare/comparison.h"

namespace opmeter {

// Each recorded model's profiles on the two sides, one for each process, by falling time. Models
// pair by their hash and settings, then their hash, then their name, then by being the only ones.
// The warnings name those with no partner.
std::vector<Both<std::vector<Profile>>> PairModels(Both<std::vector<Profile>> profiles,
                                                   std::vector<Warning>& warnings);

}  // namespace opmeter
