#include "analysis/correction.h"

#include <algorithm>
#include <ranges>

#include "analysis/disturbance.h"
#include "analysis/profiler_cost.h"

namespace opmeter {
namespace {

// The cost per call is solved for, within these multiples of what it is on idle operators. It is
// higher between real ones, which evict the profiler's code and data. Without the bounds, a model
// with few operators would put all of its timing noise into that cost.
constexpr double kLeastCost = 0.5;
constexpr double kMostCost = 4;

// The profiler also works between one span and the next. Inside an If or Loop that falls in the
// container's self time, which this takes it out of. A gap much longer than is usual is real work.
void RemoveGapsInContainers(const Profile& profile, const std::vector<RunId>& runs,
                            Table<OpId, OperatorTime>& operators) {
  const auto used = Membership(profile, runs);
  std::vector<std::pair<OpId, Nanos>> gaps;
  std::vector<Nanos> lengths;
  Table<SpanId, Nanos> free_from(profile.spans.size());
  for (const SpanId id : profile.spans.ids()) {
    const Span& span = profile.spans[id];
    free_from[id] = span.start;
    if (span.parent == kNo<SpanId> || used[span.run] == 0) continue;
    const Nanos gap = span.start - std::exchange(free_from[span.parent], span.end());
    gaps.emplace_back(profile.spans[span.parent].op, std::max(gap, Nanos(0)));
    lengths.push_back(gaps.back().second);
  }
  if (gaps.empty()) return;
  const Nanos longest = 3 * Median(lengths) + std::chrono::microseconds(2);
  for (const auto& [container, gap] : gaps) {
    operators[container].self -= MeanNanos(std::min(gap, longest)) / runs.size();
  }
}

// Of these runs, which did the same work. Its times add up to at most a reference run's.
std::optional<Correction> CorrectOneCase(const Profile& profile, const Calibration& idle,
                                         const std::vector<RunId>& runs, MeanNanos reference) {
  // Runs that the machine disturbed are left out on both sides.
  const std::vector<RunId> calm = CalmRuns(profile, runs);
  if (calm.empty()) return std::nullopt;
  MeanNanos profiled{};
  for (const RunId run : calm)
    profiled += MeanNanos(profile.runs[run].duration.value_or(Nanos(0))) / calm.size();
  OperatorTimes times = MeanTimes(profile, calm);
  const double concurrency = Concurrency(times);
  Table<OpId, OperatorTime>& raw = times.operators;
  if (DisturbanceOf(profile, runs) > kMostDisturbance) {
    const Table<OpId, Nanos> medians = MedianTimes(profile, runs);
    for (const OpId id : raw.ids()) {
      if (RanInEveryRun(raw[id])) raw[id].self = medians[id];
    }
  }
  RemoveGapsInContainers(profile, calm, raw);

  // Operators are numbered in the order of their first calls.
  if (!raw.empty()) raw.front().self -= idle.first_op_extra;
  const MeanNanos idle_cost = std::max(idle.idle_op_as_profiled - idle.idle_op, Nanos(0));
  const TrueTimes corrected = RemoveProfilerCost(
      raw, Containers(profile), {kLeastCost * idle_cost, kMostCost * idle_cost, idle.idle_op},
      concurrency * std::max(reference - idle.empty_run, MeanNanos(0)),
      LostToRounding(profile, raw));
  for (const OpId id : raw.ids()) raw[id].self = corrected.self[id];
  const Nanos untraced = profile.source.traits->runs_leave_out_the_call ? idle.empty_run : Nanos(0);
  return Correction{raw, corrected.removed_per_call, (profiled + untraced) / reference, 1,
                    concurrency};
}

}  // namespace

std::optional<Correction> CorrectForProfiler(const Profile& profile, const Measurement& measurement,
                                             const std::vector<RunId>& runs) {
  const MeanNanos mean = Mean(measurement.latencies);
  const MeanNanos typical = MeanOfMiddleHalf(measurement.latencies);
  if (typical <= MeanNanos(0)) return std::nullopt;
  Correction all{.operators = Table<OpId, OperatorTime>(profile.operators.size()),
                 .concurrency = 0};
  // The profiled session captured no graph, so its runs are not the timed ones at another speed.
  if (std::ranges::count(profile.warnings, "graph_capture", &Warning::code) > 0)
    all.other_run.emplace();
  for (const ProfiledCase& one : CasesOf(measurement)) {
    std::vector<RunId> own;
    std::ranges::copy_if(runs, std::back_inserter(own), [&](RunId run) { return one.Has(run); });
    if (own.empty() || one.reference_latencies.empty()) return std::nullopt;
    const MeanNanos reference = MeanOfMiddleHalf(one.reference_latencies);
    const std::optional<Correction> part =
        reference > MeanNanos(0) ? CorrectOneCase(profile, measurement.calibration, own, reference)
                                 : std::nullopt;
    if (!part) return std::nullopt;
    const double weight = all.other_run ? one.run_share : one.time_share * mean / reference;
    for (const OpId id : all.operators.ids())
      all.operators[id].self += part->operators[id].self * weight;
    all.removed_per_call += one.time_share * part->removed_per_call;
    all.overhead += one.time_share * part->overhead;
    all.concurrency += one.time_share * part->concurrency;
    if (all.other_run) {
      *all.other_run += weight * reference;
    } else if (!measurement.is_mix()) {
      all.drift = reference / typical;
    }
  }
  // The shares add up to 1 only to within rounding.
  if (all.concurrency < 1 + 1e-6) all.concurrency = 1;
  for (const OpId id : std::views::reverse(profile.operators.ids())) {
    OperatorTime& op = all.operators[id];
    op.total += op.self;
    const OpId parent = profile.operators[id].parent;
    if (parent != kNo<OpId>) all.operators[parent].total += op.total;
  }
  return all;
}

}  // namespace opmeter
