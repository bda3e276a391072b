#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/compare/comparison.h"

namespace opmeter {

// Of profiles that were made apart, under the request's metric and threshold. Neither side is
// empty. Profiles of one process count once. Recordings give one for each model, a decoder
// one for each phase, and others just one.
Result<std::vector<Comparison>> CompareSaved(Both<std::vector<Profile>> profiles,
                                             std::optional<std::uint64_t> warmup,
                                             const Comparison& request);

}  // namespace opmeter
