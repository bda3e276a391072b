#include "analysis/disturbance.h"

#include <algorithm>
#include <cmath>

namespace opmeter {

std::vector<RunId> CalmRuns(const Profile& profile, const std::vector<RunId>& runs) {
  std::vector<Nanos> durations;
  for (const RunId run : runs) {
    const std::optional<Nanos> duration = profile.runs[run].duration;
    if (!duration) return {};
    durations.push_back(*duration);
  }
  std::vector<RunId> calm;
  for (const std::size_t i : MiddleHalf(durations)) calm.push_back(runs[i]);
  return calm;
}

double DisturbanceOf(const Profile& profile, const std::vector<RunId>& runs) {
  // Runtimes report whole microseconds, so a short operator's median is up to one from its mean.
  constexpr MeanNanos kRounding = std::chrono::microseconds(1);
  const std::vector<RunId> calm = runs.empty() ? runs : CalmRuns(profile, runs);
  if (calm.empty()) return 0;
  const Table<OpId, OperatorTime> means = MeanTimes(profile, calm).operators;
  const Table<OpId, Nanos> medians = MedianTimes(profile, runs);
  MeanNanos apart{};
  MeanNanos whole{};
  for (const OpId id : means.ids()) {
    whole += means[id].self;
    if (RanInEveryRun(means[id]))
      apart +=
          std::max(abs(means[id].self - medians[id]) - means[id].calls * kRounding, MeanNanos(0));
  }
  return whole > MeanNanos(0) ? apart / whole : 0;
}

double DisturbanceOf(const Profile& profile) {
  if (!profile.measurement) return 0;
  double disturbance = 0;
  for (const ProfiledCase& one : CasesOf(*profile.measurement)) {
    std::vector<RunId> runs;
    for (const RunId run : profile.runs.ids()) {
      if (one.Has(run) && !profile.runs[run].failed) runs.push_back(run);
    }
    disturbance += one.time_share * DisturbanceOf(profile, runs);
  }
  return disturbance;
}

std::vector<ProfiledCase> CasesOf(const Measurement& measurement) {
  if (measurement.is_mix()) return measurement.cases;
  return {{0, UINT32_MAX, 1, 1, measurement.reference_latencies}};
}

}  // namespace opmeter
