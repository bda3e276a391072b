#include "analysis/correction.h"

#include <algorithm>
#include <ranges>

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

class Solver {
 public:
  Solver(const Table<OpId, OperatorTime>& raw, MeanNanos floor) : raw_(raw), floor_(floor) {}

  MeanNanos Floor(const OperatorTime& op) const { return op.calls * floor_; }
  MeanNanos AboveFloor(const OperatorTime& op, MeanNanos cost) const {
    return std::max(op.self - op.calls * cost - Floor(op), MeanNanos(0));
  }
  MeanNanos Floors() const {
    return Sum([&](const OperatorTime& op) { return Floor(op); });
  }
  MeanNanos AboveFloors(MeanNanos cost) const {
    return Sum([&](const OperatorTime& op) { return AboveFloor(op, cost); });
  }

  // The cost in [low, high] that brings the sum nearest to the target.
  MeanNanos Cost(MeanNanos target, MeanNanos low, MeanNanos high) const {
    constexpr int kHalvings = 40;
    for (int step = 0; step < kHalvings; ++step) {
      const MeanNanos middle = (low + high) / 2;
      (Floors() + AboveFloors(middle) > target ? low : high) = middle;
    }
    return high;
  }

 private:
  MeanNanos Sum(auto part) const {
    MeanNanos sum{};
    for (const OperatorTime& op : raw_) sum += part(op);
    return sum;
  }

  const Table<OpId, OperatorTime>& raw_;
  MeanNanos floor_;
};

// At most 1.
double Fit(MeanNanos room, MeanNanos wanted) {
  room = std::max(room, MeanNanos(0));
  return wanted > room ? room / wanted : 1;
}

}  // namespace

std::optional<Correction> CorrectForProfiler(const Profile& profile, const Measurement& measurement,
                                             const std::vector<RunId>& runs) {
  std::vector<Nanos> durations;
  for (const RunId run : runs) {
    const std::optional<Nanos> duration = profile.runs[run].duration;
    if (!duration) return std::nullopt;
    durations.push_back(*duration);
  }
  if (measurement.reference_latencies.empty()) return std::nullopt;
  const MeanNanos reference = MeanOfMiddleHalf(measurement.reference_latencies);
  const MeanNanos typical = MeanOfMiddleHalf(measurement.latencies);
  if (reference <= MeanNanos(0) || typical <= MeanNanos(0)) return std::nullopt;

  // Runs that the machine disturbed are left out on both sides.
  std::vector<RunId> calm;
  for (const std::size_t i : MiddleHalf(durations)) calm.push_back(runs[i]);
  OperatorTimes times = MeanTimes(profile, calm);
  const double concurrency = Concurrency(times);
  Table<OpId, OperatorTime>& raw = times.operators;
  RemoveGapsInContainers(profile, calm, raw);

  const Calibration& idle = measurement.calibration;
  // Operators are numbered in the order of their first calls.
  if (!raw.empty()) raw.front().self -= idle.first_op_extra;
  const Solver solver(raw, idle.idle_op);
  const MeanNanos idle_cost = std::max(idle.idle_op_as_profiled - idle.idle_op, Nanos(0));
  const MeanNanos target = concurrency * std::max(reference - idle.empty_run, MeanNanos(0));
  const MeanNanos cost = solver.Cost(target, kLeastCost * idle_cost, kMostCost * idle_cost);
  // What is still too much comes first from containers, where the profiler does its own work, and
  // is then the slowing of the work itself, which is in proportion to it.
  const Table<OpId, std::uint8_t> is_container = Containers(profile);
  MeanNanos in_containers{};
  for (const OpId id : raw.ids())
    in_containers += is_container[id] * solver.AboveFloor(raw[id], cost);
  const MeanNanos work = solver.AboveFloors(cost) - in_containers;
  const double floor_scale = Fit(target, solver.Floors());
  const double work_scale = Fit(target - solver.Floors(), work);
  const double container_scale =
      Fit(target - solver.Floors() - work - LostToRounding(profile, raw), in_containers);
  const double to_mean = Mean(measurement.latencies) / reference;

  // A TensorFlow step lasts from its first operator to its last, without the call around them.
  const Nanos untraced = profile.source.format == "tensorflow" ? idle.empty_run : Nanos(0);
  Correction correction{raw, cost, (MeanOfMiddleHalf(durations) + untraced) / reference,
                        reference / typical, concurrency};
  for (const OpId id : raw.ids()) {
    OperatorTime& op = correction.operators[id];
    const double scale = is_container[id] != 0 ? container_scale : work_scale;
    op.self = (solver.Floor(op) * floor_scale + solver.AboveFloor(op, cost) * scale) * to_mean;
    op.total = op.self;
  }
  for (const OpId id : std::views::reverse(profile.operators.ids())) {
    const OpId parent = profile.operators[id].parent;
    if (parent != kNo<OpId>) correction.operators[parent].total += correction.operators[id].total;
  }
  return correction;
}

}  // namespace opmeter
