#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/compare/comparison.h"

namespace opmeter {

// Fills a comparison whose metric and threshold are set, from profiles that were made apart.
// Neither side is empty. Profiles of one process count once.
Status CompareSaved(Both<std::vector<Profile>> profiles, std::optional<std::uint64_t> warmup,
                    Comparison& comparison);

}  // namespace opmeter
