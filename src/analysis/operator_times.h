#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "core/profile/profile.h"
#include "core/profile/statistics.h"

namespace opmeter {

// Means per run.
struct OperatorTimes {
  Table<OpId, OperatorTime> operators;
  // The time in which at least one operator ran. It is less than their sum where they overlap.
  MeanNanos busy{};
};

// As the source reported them, over these runs, of which there is at least one.
OperatorTimes MeanTimes(const Profile& profile, const std::vector<RunId>& runs);

// Each operator's self time in a run: the median over those of these runs that it was in.
Table<OpId, Nanos> MedianTimes(const Profile& profile, const std::vector<RunId>& runs);

// Then its median is of the same calls as its mean.
inline bool RanInEveryRun(const OperatorTime& time) {
  return time.calls > 0 && time.calls == std::floor(time.calls);
}

// How many operators ran at once, on average, while any did. It is 1 where they hardly overlap.
double Concurrency(const OperatorTimes& times);

// XNNPACK rounds each call down to whole microseconds, which loses half of one on average.
MeanNanos LostToRounding(const Profile& profile, const Table<OpId, OperatorTime>& times);

// XNNPACK, and any delegate of LiteRT's, reports only how long each of its operators took.
bool HasNoStart(const Profile& profile, const Operator& op);

// Whether each operator holds others.
Table<OpId, std::uint8_t> Containers(const Profile& profile);

// For each operator, the share of its self time that went to each shape of its inputs.
Table<OpId, std::vector<std::pair<ShapeId, double>>> ShapeShares(const Profile& profile,
                                                                 const std::vector<RunId>& runs);

// For each run, a hash of the shapes that its top-level operators had.
Table<RunId, std::uint64_t> ShapeSets(const Profile& profile);
// How many different ones these runs had.
std::size_t CountShapeSets(const Profile& profile, const std::vector<RunId>& runs);

// Whether each run is one of these.
Table<RunId, std::uint8_t> Membership(const Profile& profile, const std::vector<RunId>& runs);

}  // namespace opmeter
