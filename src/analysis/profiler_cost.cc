#include "analysis/profiler_cost.h"

#include <algorithm>

namespace opmeter {
namespace {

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

TrueTimes RemoveProfilerCost(const Table<OpId, OperatorTime>& raw,
                             const Table<OpId, std::uint8_t>& is_container, CostBounds bounds,
                             MeanNanos target, MeanNanos lost_to_rounding) {
  const Solver solver(raw, bounds.floor);
  const MeanNanos cost = solver.Cost(target, bounds.least, bounds.most);
  // What is still too much comes first from containers, where the profiler does its own work, and
  // is then the slowing of the work itself, which is in proportion to it.
  MeanNanos in_containers{};
  for (const OpId id : raw.ids())
    in_containers += is_container[id] * solver.AboveFloor(raw[id], cost);
  const MeanNanos work = solver.AboveFloors(cost) - in_containers;
  const double floor_scale = Fit(target, solver.Floors());
  const double work_scale = Fit(target - solver.Floors(), work);
  const double container_scale =
      Fit(target - solver.Floors() - work - lost_to_rounding, in_containers);
  TrueTimes times{.removed_per_call = cost};
  for (const OpId id : raw.ids()) {
    const double scale = is_container[id] != 0 ? container_scale : work_scale;
    times.self.Add(solver.Floor(raw[id]) * floor_scale + solver.AboveFloor(raw[id], cost) * scale);
  }
  return times;
}

}  // namespace opmeter
