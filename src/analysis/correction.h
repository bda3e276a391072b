#pragma once

#include <optional>
#include <vector>

#include "analysis/operator_times.h"
#include "core/profile/profile.h"

namespace opmeter {

struct Correction {
  // Their self times sum to no more than the mean latency, or `other_run`, times `concurrency`.
  Table<OpId, OperatorTime> operators;
  MeanNanos removed_per_call{};
  double overhead = 0;  // A profiled run's time over an unprofiled one's.
  double drift = 1;     // Typical latency in the profiled process over that in the timed one.
  double concurrency = 1;
  // The mean length of the runs that the operators are of, if the timed runs called no operator.
  std::optional<MeanNanos> other_run;
};

// Takes the profiler's own cost out of the operator times of these runs. docs/method.md gives the
// reasoning. Nothing if the measurement has no reference runs, or the runs have no lengths.
std::optional<Correction> CorrectForProfiler(const Profile& profile, const Measurement& measurement,
                                             const std::vector<RunId>& runs);

}  // namespace opmeter
