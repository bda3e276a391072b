#pragma once

#include <cstdint>

#include "core/profile/profile.h"

namespace opmeter {

// What is known of the profiler's cost beforehand.
struct CostBounds {
  MeanNanos least{};  // Of what it adds to one call.
  MeanNanos most{};
  MeanNanos floor{};  // The least that a call takes with no profiler.
};

struct TrueTimes {
  Table<OpId, MeanNanos> self;
  MeanNanos removed_per_call{};
};

// Takes a cost out of each call, such that the operators add up to `target`, and never to more.
// `lost_to_rounding` is time of theirs that the profiler did not report. docs/method.md gives the
// reasoning.
TrueTimes RemoveProfilerCost(const Table<OpId, OperatorTime>& raw,
                             const Table<OpId, std::uint8_t>& is_container, CostBounds bounds,
                             MeanNanos target, MeanNanos lost_to_rounding);

}  // namespace opmeter
