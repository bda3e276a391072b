#include "analysis/roofline/roofline.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "analysis/operator_times.h"
#include "core/profile/work.h"

namespace opmeter {
namespace {

using Seconds = std::chrono::duration<double>;

// How often each of an operator's sets of operands came up, in the mean run. It is empty for an
// operator with a call that has no count.
using Calls = std::vector<double>;

Table<OpId, Calls> CountCalls(const Profile& profile, const std::vector<RunId>& runs) {
  const auto key = [](OpId op, ShapeId shape) {
    return static_cast<std::uint64_t>(op) << 32 | static_cast<std::uint64_t>(shape);
  };
  Table<OpId, Calls> calls(profile.operators.size());
  std::unordered_map<std::uint64_t, std::size_t> places;
  for (const OpId id : profile.operators.ids()) {
    const std::vector<Operands>& all = profile.operators[id].operands;
    calls[id].resize(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].work) places.emplace(key(id, all[i].shape), i);
    }
  }
  const auto used = Membership(profile, runs);
  for (const Span& span : profile.spans) {
    if (used[span.run] == 0 || calls[span.op].empty()) continue;
    // Most operators have one shape, which saves the search.
    if (const Operands& first = profile.operators[span.op].operands.front();
        first.shape == span.shape && first.work) {
      calls[span.op].front() += 1;
    } else if (const auto place = places.find(key(span.op, span.shape)); place != places.end()) {
      calls[span.op][place->second] += 1;
    } else {
      calls[span.op].clear();
    }
  }
  for (Calls& counts : calls) {
    if (std::ranges::count(counts, 0) == std::ssize(counts)) counts.clear();
    for (double& count : counts) count /= static_cast<double>(runs.size());
  }
  return calls;
}

// Between two sizes that were measured, it is interpolated on logarithmic scales.
double Bandwidth(const Roof& roof, double bytes) {
  const auto& rates = roof.bytes_per_second;
  const auto above = rates.upper_bound(static_cast<std::uint64_t>(std::min(bytes, 0x1p62)));
  if (above == rates.begin()) return above->second;
  const auto below = std::prev(above);
  if (above == rates.end()) return below->second;
  const auto scale = [](auto size) { return std::log1p(static_cast<double>(size)); };
  const double span = scale(above->first) - scale(below->first);
  const double part = span > 0 ? (scale(bytes) - scale(below->first)) / span : 0;
  return below->second * std::pow(above->second / below->second, std::clamp(part, 0.0, 1.0));
}

// Of an output that could take an input's place. Writing to what was just read costs next to
// nothing.
double BytesInPlace(const Operands& operands) {
  constexpr double kMostForOneElement = 8;  // More FLOPs than this draw on its neighbours.
  const Operand& output = work::At(operands.outputs, 0);
  const Work counted = operands.work.value_or(Work());
  const auto is_alike = [&](const Operand& input) {
    return input.shape == output.shape && input.type == output.type;
  };
  const bool is_pointwise =
      counted.flops > 0 && counted.flops <= kMostForOneElement * work::Elements(output);
  const double bytes = work::Bytes(output);
  return is_pointwise && bytes < counted.bytes && std::ranges::any_of(operands.inputs, is_alike)
             ? bytes
             : 0;
}

// An operator's activations were just written, but all the model's other weights have gone through
// the cache since it last read its own.
class Memory {
 public:
  Memory(const Profile& profile, const Table<OpId, Calls>& calls) {
    for (const Operator& op : profile.operators) {
      for (const Operands& operands : op.operands) {
        for (const Operand& output : operands.outputs) computed_.insert(output.shape);
      }
    }
    for (const OpId id : profile.operators.ids()) {
      double most = 0;
      for (std::size_t i = 0; i < calls[id].size(); ++i) {
        if (calls[id][i] > 0) most = std::max(most, WeightBytes(profile.operators[id].operands[i]));
      }
      all_weights_ += most;
    }
  }

  Seconds LeastTime(const Roof& roof, const Operands& operands, double calls) const {
    const double bytes = operands.work.value_or(Work()).bytes - BytesInPlace(operands);
    const double cold = std::min(calls, 1.0) * std::min(WeightBytes(operands), bytes);
    return Seconds(cold / Bandwidth(roof, std::max(bytes, all_weights_)) +
                   (calls * bytes - cold) / Bandwidth(roof, bytes));
  }

 private:
  // Of the later inputs with shapes that no operator gives. A mistake leaves the roof higher.
  double WeightBytes(const Operands& operands) const {
    const Work counted = operands.work.value_or(Work());
    double bytes = 0;
    for (std::size_t i = 1; i < operands.inputs.size() && counted.flops > 0; ++i) {
      if (!computed_.contains(operands.inputs[i].shape)) bytes += work::Bytes(operands.inputs[i]);
    }
    return bytes <= counted.bytes ? bytes : 0;
  }

  std::set<std::vector<std::int64_t>> computed_;
  double all_weights_ = 0;
};

std::optional<Standing> StandingOf(const Measurement& measured, const Memory& memory,
                                   const Operator& op, const Calls& calls,
                                   const OperatorSummary& row, Seconds time) {
  // For a runtime whose idle operator is not measured.
  constexpr Nanos kLeastDispatch(100);
  if (!measured.roof || !RunsOnProcessor(op)) return std::nullopt;
  const Roof& roof = *measured.roof;
  Seconds computing{};
  Seconds moving{};
  Seconds least{};
  bool is_undercounted = false;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const Work work = op.operands[i].work.value_or(Work());
    const auto peak = roof.flops_per_second.find(work.arithmetic);
    if (work.flops > 0 && peak == roof.flops_per_second.end()) return std::nullopt;
    const Seconds compute(work.flops > 0 ? calls[i] * work.flops / peak->second : 0);
    const Seconds move = memory.LeastTime(roof, op.operands[i], calls[i]);
    is_undercounted |= work.is_undercounted;
    computing += compute;
    moving += move;
    least += std::max(compute, move);
  }
  // Near the roof, what was not counted cannot have cost much.
  is_undercounted &= least < time / 2;
  Bound bound = is_undercounted || computing > moving ? Bound::kCompute : Bound::kMemory;
  if ((is_undercounted ? time / 2 : least) <
      row.calls * std::max(measured.calibration.idle_op, kLeastDispatch))
    bound = Bound::kDispatch;
  const Seconds headroom = std::clamp(time - least, Seconds(0), Seconds(row.self));
  return Standing{bound, least / time, std::chrono::round<Nanos>(headroom), is_undercounted};
}

// Whether so little is left of the time that the profiler gave, that the error in its cost may be
// all of it.
bool IsTooShortToTime(const OperatorSummary& row) { return row.raw && row.self < *row.raw / 4; }

// The time that the work took, or 0.
Seconds WorkingTime(const Profile& profile, const OperatorSummary& row) {
  if (row.queues_only) return row.device.value_or(Nanos(0));
  // Rounding a call down to whole microseconds loses half of one on average.
  const bool is_rounded = profile.source.traits->is_rounded_down(profile.operators[row.id]);
  return row.self + row.calls * Nanos(is_rounded ? 500 : 0);
}

}  // namespace

bool RunsOnProcessor(const Operator& op) {
  return op.backend == "CPU" || op.backend == "XNNPACK" || op.backend == "Xnnpack";
}

void AddRoofline(const Profile& profile, Summary& summary) {
  const Table<OpId, Calls> all_calls = CountCalls(profile, summary.used_runs);
  if (std::ranges::all_of(all_calls, &Calls::empty)) return;
  std::optional<Memory> memory;
  Roofline roofline;
  if (profile.measurement) {
    memory.emplace(profile, all_calls);
    roofline.roof = profile.measurement->roof;
  }
  MeanNanos whole{};
  MeanNanos modelled{};
  for (OperatorSummary& row : summary.operators) {
    const Operator& op = profile.operators[row.id];
    const Calls& calls = all_calls[row.id];
    // Operators that all read as 0 count alike.
    const Nanos weight = std::max(row.self + row.device.value_or(Nanos(0)), Nanos(1));
    whole += weight;
    if (calls.empty()) continue;
    modelled += weight;
    OperatorCost& cost = row.cost.emplace();
    for (std::size_t i = 0; i < calls.size(); ++i) {
      if (calls[i] == 0) continue;
      const Work work = op.operands[i].work.value_or(Work());
      cost.work = {cost.work.flops + calls[i] * work.flops, cost.work.bytes + calls[i] * work.bytes,
                   work.arithmetic};
    }
    roofline.flops += cost.work.flops;
    roofline.bytes += cost.work.bytes;
    const Seconds time = WorkingTime(profile, row);
    if (time <= Seconds(0)) continue;
    if (memory && profile.measurement)
      cost.standing = StandingOf(*profile.measurement, *memory, op, calls, row, time);
    if (!IsTooShortToTime(row)) {
      cost.flops_per_second = cost.work.flops / time.count();
      cost.bytes_per_second = cost.work.bytes / time.count();
    } else if (cost.standing && cost.standing->bound != Bound::kDispatch) {
      cost.standing.reset();
    }
  }
  roofline.modelled_share = whole > MeanNanos(0) ? modelled / whole : 0;
  constexpr double kNearlyAll = 0.9;
  const Seconds run = summary.latency.mean.value_or(Nanos(0));
  if (roofline.roof && roofline.modelled_share >= kNearlyAll && run > Seconds(0) &&
      std::ranges::all_of(profile.operators, RunsOnProcessor))
    roofline.bandwidth_share =
        roofline.bytes / run.count() / Bandwidth(*roofline.roof, roofline.bytes);
  summary.roofline = std::move(roofline);
}

}  // namespace opmeter
