#include "analysis/traffic.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/profiler_cost.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

// Runs that took longer than so many medians were disturbed, and are no reference.
constexpr double kCalm = 2;

MeanNanos MeanOf(const GroupLoad& load) { return load.time / load.runs; }

// What the group's samples would have taken with no profiler: for each, an unsampled run of its own
// shape. 0 if the recording cannot tell.
MeanNanos ReferenceFor(const Recorded& recorded, std::uint64_t key) {
  GroupLoad sampled;
  GroupLoad all;
  for (const RecordedShape& shape : recorded.shapes) {
    const LatencyCounts& timed = shape.runs.timed;
    if (timed.count == 0 || (key != kAnyGroup && shape.group != key)) continue;
    const MeanNanos calm = timed.MeanWithin(kCalm);
    const auto add = [&](GroupLoad& load, std::uint64_t runs) {
      load = {load.runs + static_cast<double>(runs), load.time + calm * static_cast<double>(runs)};
    };
    add(all, timed.count);
    add(sampled, key == kAnyGroup ? shape.runs.sampled - std::min(shape.runs.sampled, shape.samples)
                                  : shape.samples);
  }
  return sampled.runs > 0 ? MeanOf(sampled) : all.runs > 0 ? MeanOf(all) : MeanNanos(0);
}

// Of the group's time, the part that its runs would take if none were slower than calm ones.
double CalmShare(const Recorded& recorded, std::uint64_t key) {
  MeanNanos calm{};
  MeanNanos all{};
  for (const RecordedShape& shape : recorded.shapes) {
    const LatencyCounts& timed = shape.runs.timed;
    if (timed.count == 0 || (key != kAnyGroup && shape.group != key)) continue;
    calm += timed.MeanWithin(kCalm) * static_cast<double>(timed.count);
    all += timed.sum;
  }
  return calm > MeanNanos(0) && calm < all ? calm / all : 1;
}

// A stall of the machine falls on any operator, in proportion to its time. So an operator's spikes
// are its own only if it has far more of them than the ordinary operators' rate would give it.
Table<OpId, std::uint8_t> OwnsItsSpikes(const Profile& profile) {
  constexpr double kFewest = 3;
  constexpr double kFarMore = 5;
  Table<OpId, OperatorTally> sums(profile.operators.size());
  OperatorTally all;
  for (const auto& [key, group] : profile.recorded->groups) {
    for (const auto& [id, tally] : group.operators) {
      if (!sums.Has(id)) continue;
      sums[id].Add(tally.WithLongestJudged());
      all.Add(tally.WithLongestJudged());
    }
  }
  const auto stands_out = [&](const OperatorTally& op) {
    return op.spikes >= kFewest && op.spikes * all.usual > all.spikes * op.usual;
  };
  OperatorTally ordinary;
  for (const OperatorTally& op : sums) {
    if (!stands_out(op)) ordinary.Add(op);
  }
  Table<OpId, std::uint8_t> owns;
  for (const OperatorTally& op : sums) {
    const double expected =
        (ordinary.spikes + 1) * op.usual / std::max<MeanNanos>(ordinary.usual, 1ns);
    // The machine does not stall in one of every few calls.
    const bool is_frequent = op.spikes >= kFewest && op.spikes * kFarMore >= op.calls;
    owns.Add(is_frequent || (stands_out(op) && op.spikes >= 2 + kFarMore * expected) ? 1 : 0);
  }
  return owns;
}

// What a group's mean run takes beyond a calm one.
struct Excess {
  MeanNanos in_spikes{};
  MeanNanos unexplained{};
};

// `spikes` is the samples' time in the spikes that operators own, and `busy` in their other calls.
// Few samples have spikes, so the runs' own excess tells their size better, up to a point. A small
// rest is left out: it is the machine's, and falls on all operators alike.
Excess ExcessOf(MeanNanos calm, MeanNanos mean, MeanNanos busy, MeanNanos spikes) {
  constexpr double kSmall = 0.15;
  const MeanNanos owned =
      std::min(std::clamp(mean - calm, spikes, 2 * spikes), std::max(mean - busy, MeanNanos(0)));
  const MeanNanos rest = mean - calm - owned;
  return {owned, rest > kSmall * mean ? rest : MeanNanos(0)};
}

// An app cannot be asked to run an idle model, so the quickest calls stand in for idle operators.
CostBounds BoundsFrom(const Table<OpId, OperatorTime>& raw) {
  std::vector<MeanNanos> calls;
  for (const OperatorTime& op : raw) {
    if (op.calls > 0) calls.push_back(op.self / op.calls);
  }
  if (calls.empty()) return {};
  const auto quick = calls.begin() + std::ssize(calls) / 10;
  std::ranges::nth_element(calls, quick);
  // Past this, even the quickest calls are of real work.
  const MeanNanos idle = std::min<MeanNanos>(*quick, 12us);
  // Measured on ONNX Runtime: the share of an idle operator's sampled time that is its own.
  constexpr double kIdleShare = 0.035;
  return {.least = 0.5 * idle, .most = 3 * idle, .floor = kIdleShare * idle};
}

// One group's operators. Shares are of an unsampled run.
struct GroupShares {
  const SampleGroup* samples = nullptr;
  MeanNanos reference{};
  Table<OpId, OperatorTime> raw;  // Means per sample.
  Table<OpId, double> self;
  Table<OpId, double> inner;
  Table<OpId, double> spikes;
  MeanNanos removed_per_call{};
  double concurrency = 1;
  double overhead = 1;
  double unexplained = 0;
};

GroupShares SharesOf(const Profile& profile, const SampleGroup& group, MeanNanos reference,
                     MeanNanos mean, const Table<OpId, std::uint8_t>& owns_spikes) {
  const std::size_t count = profile.operators.size();
  const auto samples = static_cast<double>(group.samples);
  GroupShares shares{&group, reference, Table<OpId, OperatorTime>(count)};
  Table<OpId, OperatorTime> calm(count);
  Table<OpId, MeanNanos> spikes(count);
  Table<OpId, std::uint8_t> is_container(count);
  MeanNanos all{};
  MeanNanos in_leaves{};
  MeanNanos in_spikes{};
  MeanNanos in_calm{};
  for (const auto& [id, stored] : group.operators) {
    const OperatorTally tally = stored.WithLongestJudged();
    if (!calm.Has(id) || tally.calls <= tally.spikes) continue;
    const MeanNanos self = (tally.usual + tally.spike_time) / samples;
    shares.raw[id] = {tally.calls / samples, self, self + tally.inner / samples};
    calm[id] = {tally.calls / samples,
                tally.usual / (tally.calls - tally.spikes) * tally.calls / samples};
    if (owns_spikes[id] != 0) spikes[id] = std::max(self - calm[id].self, MeanNanos(0));
    is_container[id] = tally.inner > MeanNanos(0) ? 1 : 0;
    all += self;
    in_leaves += tally.inner > MeanNanos(0) ? MeanNanos(0) : self;
    in_spikes += spikes[id];
    in_calm += calm[id].self;
  }
  constexpr double kOverlapping = 1.01;
  const MeanNanos sample = std::max<MeanNanos>(group.time / samples, 1ns);
  if (all > kOverlapping * sample) shares.concurrency = all / sample;

  const CostBounds bounds =
      profile.recorded->profiler_slows_calls ? BoundsFrom(calm) : CostBounds();
  const MeanNanos target = shares.concurrency * reference;
  const MeanNanos lost = LostToRounding(profile, calm);
  // The profiler's work between the calls in an If or a Loop falls in that container's own time,
  // and a recording has no gaps to take out. So the other operators alone decide the cost.
  Table<OpId, OperatorTime> leaves = calm;
  for (const OpId id : leaves.ids()) {
    if (is_container[id] != 0) leaves[id].self = MeanNanos(0);
  }
  const MeanNanos cost =
      RemoveProfilerCost(leaves, is_container, bounds, target, lost).removed_per_call;
  const TrueTimes corrected =
      RemoveProfilerCost(calm, is_container, {cost, cost, bounds.floor}, target, lost);
  shares.removed_per_call = cost;
  shares.overhead = std::max((sample - (all - in_calm) / shares.concurrency) / reference, 1.0);

  const MeanNanos busy =
      std::accumulate(corrected.self.begin(), corrected.self.end(), MeanNanos()) /
      shares.concurrency;
  const Excess excess = ExcessOf(reference, mean, busy, in_spikes);
  const MeanNanos whole = std::min(mean, reference + excess.in_spikes + excess.unexplained);
  shares.unexplained = excess.unexplained / whole;
  double leaves_share = 0;
  for (const OpId id : calm.ids()) {
    shares.spikes.Add(spikes[id] / std::max<MeanNanos>(in_spikes, 1ns) * excess.in_spikes / whole);
    shares.self.Add(corrected.self[id] / whole + shares.spikes.back());
    if (is_container[id] == 0) leaves_share += shares.self.back();
  }
  for (const OperatorTime& op : shares.raw)
    shares.inner.Add(leaves_share *
                     std::min((op.total - op.self) / std::max<MeanNanos>(in_leaves, 1ns), 1.0));
  return shares;
}

// For traffic with no samples of its own: the samples of unknown shapes, or else those of the group
// that is nearest in latency.
std::uint64_t StandInFor(const GroupLoad& load,
                         const std::map<std::uint64_t, GroupShares>& groups) {
  if (groups.contains(kAnyGroup)) return kAnyGroup;
  return std::ranges::min_element(
             groups, {},
             [&](const auto& group) {
               return std::abs(std::log(group.second.reference / MeanOf(load)));
             })
      ->first;
}

// The share of the time that is in groups that a sampled run has come from.
double SampledShare(const Recorded& recorded, const Traffic& traffic, MeanNanos whole) {
  std::map<std::uint64_t, bool> was_sampled;
  for (const RecordedShape& shape : recorded.shapes) {
    was_sampled[shape.group] |=
        recorded.groups.contains(kAnyGroup) ? shape.runs.sampled > 0 : shape.samples > 0;
  }
  double share = 0;
  for (const auto& [key, load] : traffic) share += was_sampled[key] ? load.time / whole : 0;
  return std::min(share, 1.0);
}

}  // namespace

Traffic TrafficOf(const Recorded& recorded) {
  Traffic traffic;
  for (const RecordedShape& shape : recorded.shapes) {
    const LatencyCounts& timed = shape.runs.timed;
    if (timed.count == 0 || timed.sum <= MeanNanos(0)) continue;
    const double runs = static_cast<double>(timed.count) + static_cast<double>(shape.runs.sampled);
    traffic[shape.group].runs += runs;
    traffic[shape.group].time += timed.sum * (runs / static_cast<double>(timed.count));
  }
  return traffic;
}

std::optional<TrafficEstimate> EstimateTraffic(const Profile& profile) {
  const Recorded& recorded = *profile.recorded;
  return EstimateTraffic(profile, TrafficOf(recorded), recorded.runs.latency.mean.value_or(0ns),
                         RunsOfShape::kAll);
}

std::optional<TrafficEstimate> EstimateTraffic(const Profile& profile, const Traffic& traffic,
                                               MeanNanos latency, RunsOfShape runs) {
  const Recorded& recorded = *profile.recorded;
  const Table<OpId, std::uint8_t> owns_spikes =
      runs == RunsOfShape::kAll ? OwnsItsSpikes(profile)
                                : Table<OpId, std::uint8_t>(profile.operators.size());
  std::map<std::uint64_t, GroupShares> groups;
  for (const auto& [key, group] : recorded.groups) {
    const auto samples = static_cast<double>(group.samples);
    const auto unpaired = static_cast<double>(group.samples - group.paired);
    // A profiler makes no run faster, so a reference that is longer than the samples is of other
    // runs.
    const MeanNanos reference =
        std::min(group.paired_reference + unpaired * ReferenceFor(recorded, key), group.time) /
        samples;
    const MeanNanos mean = reference / (runs == RunsOfShape::kAll ? CalmShare(recorded, key) : 1);
    if (reference > MeanNanos(0))
      groups[key] = SharesOf(profile, group, reference, mean, owns_spikes);
  }
  if (groups.empty() || traffic.empty()) return std::nullopt;
  GroupLoad whole;
  Traffic by_source;
  for (const auto& [key, load] : traffic) {
    for (GroupLoad* sum :
         {&whole, &by_source[groups.contains(key) ? key : StandInFor(load, groups)]})
      *sum = {sum->runs + load.runs, sum->time + load.time};
  }

  const Table<OpId, OperatorTime> zeros(profile.operators.size());
  TrafficEstimate estimate{.raw{zeros},
                           .correction{.operators = zeros, .concurrency = 0},
                           .in_spikes = Table<OpId, MeanNanos>(zeros.size()),
                           .sampled_share = SampledShare(recorded, traffic, whole.time)};
  Correction& correction = estimate.correction;
  double variance = 0;
  for (const auto& [key, load] : by_source) {
    const GroupShares& group = groups.at(key);
    const auto samples = static_cast<double>(group.samples->samples);
    const double of_runs = load.runs / whole.runs;
    const double of_time = load.time / whole.time;
    for (const OpId id : zeros.ids()) {
      OperatorTime& raw = estimate.raw.operators[id];
      raw = {raw.calls + of_runs * group.raw[id].calls, raw.self + of_runs * group.raw[id].self,
             raw.total + of_runs * group.raw[id].total};
      correction.operators[id].self += of_time * group.self[id] * latency;
      correction.operators[id].total += of_time * (group.self[id] + group.inner[id]) * latency;
      estimate.in_spikes[id] += of_time * group.spikes[id] * latency;
    }
    correction.removed_per_call += of_time * group.removed_per_call;
    correction.overhead += of_time * group.overhead;
    estimate.unexplained_share += of_time * group.unexplained;
    correction.concurrency += of_time * group.concurrency;
    estimate.samples += group.samples->samples;
    variance += of_time * of_time / samples;
  }
  estimate.effective_samples = 1 / variance;
  // The shares add up to 1 only to within rounding.
  if (correction.concurrency < 1 + 1e-6) correction.concurrency = 1;
  for (OperatorTime& op : estimate.raw.operators) {
    if (std::abs(op.calls - std::round(op.calls)) < 1e-9) op.calls = std::round(op.calls);
  }
  return estimate;
}

}  // namespace opmeter
