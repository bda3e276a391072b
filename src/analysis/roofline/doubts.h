#pragma once

#include <string_view>

#include "analysis/summary.h"

namespace opmeter {

// The code of the warning that goes with a roof that was measured on a busy machine.
inline constexpr std::string_view kUnsureRoof = "unsure_roof";

// By more than noise. The count or the roof is then wrong for the operator, so what it could win is
// not known.
inline bool IsAboveRoof(const Standing& standing) { return standing.roof_share > 1.05; }

inline bool KnowsHeadroom(const Standing& standing) {
  return !standing.is_undercounted && !IsAboveRoof(standing);
}

}  // namespace opmeter
