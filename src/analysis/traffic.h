#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/correction.h"
#include "core/profile/recorded.h"

namespace opmeter {

// The runs of one group of shapes.
struct GroupLoad {
  double runs = 0;
  MeanNanos time{};  // Sampled runs count as if they had been timed.
};
using Traffic = std::map<std::uint64_t, GroupLoad>;  // By the group's key.

// A recording's operators, as means over all of its runs.
struct TrafficEstimate {
  OperatorTimes raw;
  Correction correction;
  // Of each operator's corrected time, the part in calls that took far longer than its others.
  Table<OpId, MeanNanos> in_spikes;
  std::uint64_t samples = 0;
  double effective_samples = 0;  // As many samples of equal weight would be as good.
  double sampled_share = 0;  // The share of the time that is in groups with samples of their own.
  double unexplained_share = 0;  // Of the time, what slow runs took beyond all that samples show.
};

// Takes the profiler's cost out of each group's samples, and weighs the groups by their time.
// docs/method.md gives the reasoning. Nothing if no run was sampled, or none was timed.
std::optional<TrafficEstimate> EstimateTraffic(const Profile& profile);

// Calm runs leave out those that were far slower than others of their shape.
enum class RunsOfShape : std::uint8_t { kAll, kCalm };

// The same, had the process been given this traffic and run it at this mean latency.
std::optional<TrafficEstimate> EstimateTraffic(const Profile& profile, const Traffic& traffic,
                                               MeanNanos latency, RunsOfShape runs);

Traffic TrafficOf(const Recorded& recorded);

}  // namespace opmeter
