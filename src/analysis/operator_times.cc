#include "analysis/operator_times.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "core/profile/timeline.h"

namespace opmeter {
namespace {

// The length of the union of each run's top-level spans, summed over the runs.
MeanNanos BusyTime(const Profile& profile, const Table<RunId, std::uint8_t>& used) {
  MeanNanos busy{};
  // A run's own track is in order and has no overlaps, so only runs that left it need sorting.
  Table<RunId, std::uint8_t> scattered(profile.runs.size());
  for (const Span& span : profile.spans) {
    if (span.track != profile.runs[span.run].track) scattered[span.run] = 1;
  }
  std::vector<const Span*> spans;
  for (const Span& span : profile.spans) {
    if (used[span.run] == 0 || span.parent != kNo<SpanId>) continue;
    if (scattered[span.run] != 0) {
      spans.push_back(&span);
    } else {
      busy += span.duration;
    }
  }
  std::ranges::sort(spans, {}, [](const Span* span) { return std::pair(span->run, span->start); });
  RunId run = kNo<RunId>;
  Nanos covered{};
  for (const Span* span : spans) {
    if (std::exchange(run, span->run) != span->run) covered = span->start;
    busy += std::max(span->end() - std::max(covered, span->start), Nanos(0));
    covered = std::max(covered, span->end());
  }
  return busy;
}

// 1 for each of these runs, but in a mix, where a run stands for its case's share of all. They are
// whole numbers, so that a whole number of calls stays whole.
Table<RunId, double> WeightsOf(const Profile& profile, const std::vector<RunId>& runs) {
  constexpr double kWhole = 1 << 20;
  Table<RunId, double> weights(profile.runs.size());
  for (const RunId run : runs) {
    weights[run] = 1;
    if (!profile.measurement) continue;
    for (const ProfiledCase& one : profile.measurement->cases) {
      if (one.Has(run)) weights[run] = std::ceil(kWhole * one.run_share / one.runs);
    }
  }
  return weights;
}

}  // namespace

Table<RunId, std::uint8_t> Membership(const Profile& profile, const std::vector<RunId>& runs) {
  Table<RunId, std::uint8_t> members(profile.runs.size());
  for (const RunId run : runs) members[run] = 1;
  return members;
}

OperatorTimes MeanTimes(const Profile& profile, const std::vector<RunId>& runs) {
  const Table<RunId, double> weights = WeightsOf(profile, runs);
  const Table<SpanId, Nanos> self = SelfTimes(profile);
  OperatorTimes times{Table<OpId, OperatorTime>(profile.operators.size())};
  for (const SpanId id : profile.spans.ids()) {
    const Span& span = profile.spans[id];
    const double weight = weights[span.run];
    OperatorTime& time = times.operators[span.op];
    time.calls += weight;
    time.self += weight * self[id];
    time.total += weight * span.duration;
  }
  const double count = std::accumulate(weights.begin(), weights.end(), 0.0);
  Table<OpId, OperatorTime> kernels(profile.operators.size());
  for (const Kernel& kernel : profile.kernels) {
    kernels[kernel.op].calls += weights[kernel.run];
    kernels[kernel.op].self += weights[kernel.run] * kernel.duration;
  }
  for (const OpId id : profile.operators.ids()) {
    OperatorTime& time = times.operators[id];
    // An operator that is only a kernel is called as often as that.
    if (time.calls == 0) time.calls = kernels[id].calls;
    time = {time.calls / count, time.self / count, time.total / count};
    if (!profile.kernels.empty()) time.device = kernels[id].self / count;
  }
  times.busy = BusyTime(profile, Membership(profile, runs)) / static_cast<double>(runs.size());
  return times;
}

Table<OpId, Nanos> MedianTimes(const Profile& profile, const std::vector<RunId>& runs) {
  const auto used = Membership(profile, runs);
  const Table<SpanId, Nanos> self = SelfTimes(profile);
  Table<OpId, std::map<RunId, Nanos>> by_run(profile.operators.size());
  for (const SpanId id : profile.spans.ids()) {
    const Span& span = profile.spans[id];
    if (used[span.run] != 0) by_run[span.op][span.run] += self[id];
  }
  Table<OpId, Nanos> medians;
  for (const std::map<RunId, Nanos>& times : by_run) {
    const auto values = std::views::values(times);
    medians.Add(times.empty() ? Nanos(0) : Median(std::vector(values.begin(), values.end())));
  }
  return medians;
}

double Concurrency(const OperatorTimes& times) {
  constexpr double kOverlapping = 1.01;
  MeanNanos sum{};
  for (const OperatorTime& op : times.operators) sum += op.self;
  return times.busy > MeanNanos(0) && sum > times.busy * kOverlapping ? sum / times.busy : 1;
}

MeanNanos LostToRounding(const Profile& profile, const Table<OpId, OperatorTime>& times) {
  MeanNanos lost{};
  for (const OpId id : times.ids()) {
    if (profile.source.traits->is_rounded_down(profile.operators[id]))
      lost += times[id].calls * MeanNanos(500);
  }
  return lost;
}

bool HasNoStart(const Profile& profile, const Operator& op) {
  return profile.source.traits->has_no_start(profile, op);
}

Table<OpId, std::uint8_t> Containers(const Profile& profile) {
  Table<OpId, std::uint8_t> holds_others(profile.operators.size());
  for (const Operator& op : profile.operators) {
    if (op.parent != kNo<OpId>) holds_others[op.parent] = 1;
  }
  return holds_others;
}

Table<OpId, std::vector<std::pair<ShapeId, double>>> ShapeShares(const Profile& profile,
                                                                 const std::vector<RunId>& runs) {
  const Table<RunId, double> weights = WeightsOf(profile, runs);
  const Table<SpanId, Nanos> self = SelfTimes(profile);
  Table<OpId, std::map<ShapeId, MeanNanos>> times(profile.operators.size());
  for (const SpanId id : profile.spans.ids()) {
    const Span& span = profile.spans[id];
    // The added nanosecond shares out calls that all read as zero by their number.
    if (weights[span.run] > 0)
      times[span.op][span.shape] += weights[span.run] * (self[id] + Nanos(1));
  }
  Table<OpId, std::vector<std::pair<ShapeId, double>>> shares(times.size());
  for (const OpId op : times.ids()) {
    MeanNanos whole{};
    for (const auto& [shape, time] : times[op]) whole += time;
    for (const auto& [shape, time] : times[op]) shares[op].emplace_back(shape, time / whole);
  }
  return shares;
}

Table<RunId, std::uint64_t> ShapeSets(const Profile& profile) {
  Table<RunId, std::uint64_t> hashes(profile.runs.size());
  for (const Span& span : profile.spans) {
    if (span.parent != kNo<SpanId>) continue;
    // A sum, as parallel operators have no order. The square ties each shape to its operator.
    const std::uint64_t pair =
        (static_cast<std::uint64_t>(span.op) << 32 | static_cast<std::uint64_t>(span.shape)) *
        0x9e3779b97f4a7c15;
    hashes[span.run] += (pair >> 32) * (pair >> 32);
  }
  return hashes;
}

std::size_t CountShapeSets(const Profile& profile, const std::vector<RunId>& runs) {
  const Table<RunId, std::uint64_t> hashes = ShapeSets(profile);
  std::set<std::uint64_t> distinct;
  for (const RunId run : runs) distinct.insert(hashes[run]);
  return distinct.size();
}

}  // namespace opmeter
