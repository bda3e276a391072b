#pragma once

#include <limits>

#include "analysis/detail/detail.h"

namespace opmeter {

inline constexpr std::size_t kNotListed = std::numeric_limits<std::size_t>::max();
// Each operator's position in the summary.
using Positions = Table<OpId, std::size_t>;

// Nothing if the source keeps no single calls.
std::optional<RunTimeline> TimelineOf(const Profile& profile, const Summary& summary,
                                      const Positions& positions, std::size_t most_bars);

}  // namespace opmeter
