#include "analysis/compare/like_traffic.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace opmeter {
namespace {

using Identity = std::pair<std::uint64_t, std::string>;

double Count(std::uint64_t runs) { return static_cast<double>(runs); }

double LogNanos(std::optional<Nanos> time) {
  return std::log(static_cast<double>(std::max(time.value_or(Nanos(1)), Nanos(1)).count()));
}

// The shapes that are compared as their size class, with that class. Each process gives rows of
// their own to other shapes once it has many, so where any process has counted runs in a class, its
// shapes are joined. So are rare shapes, which the other side may never run exactly. A shape that
// every process has apart stays apart.
std::map<Identity, std::uint64_t> ClassesToJoin(const Both<std::vector<Observed>>& processes) {
  constexpr std::uint64_t kRare = 2;  // Runs in a process.
  struct Seen {
    std::uint64_t size_class = 0;
    std::size_t processes = 0;
    std::uint64_t most_runs = 0;
  };
  std::set<std::uint64_t> classes;
  std::map<Identity, Seen> shapes;
  for (const Observed& process : processes | std::views::join) {
    for (const RecordedShape& shape : process.profile.recorded->shapes) {
      if (shape.is_class) classes.insert(shape.size_class);
      Seen& seen = shapes[shape.identity()];
      seen = {shape.size_class, seen.processes + 1, std::max(seen.most_runs, shape.runs.total())};
    }
  }
  std::map<Identity, std::uint64_t> joined;
  for (const auto& [identity, seen] : shapes) {
    if (seen.size_class != 0 && seen.processes < processes[0].size() + processes[1].size() &&
        (classes.contains(seen.size_class) || seen.most_runs <= kRare))
      joined[identity] = seen.size_class;
  }
  return joined;
}

}  // namespace

LikeTraffic::LikeTraffic(const Both<std::vector<Observed>>& processes) {
  const std::map<Identity, std::uint64_t> joined = ClassesToJoin(processes);
  std::map<Identity, Unit> units;
  for (const std::size_t side : {0, 1}) {
    for (std::size_t process = 0; process < processes[side].size(); ++process) {
      for (const RecordedShape& shape : processes[side][process].profile.recorded->shapes) {
        if (shape.runs.timed.count == 0) continue;
        const auto to_class = joined.find(shape.identity());
        Unit& unit =
            units[to_class == joined.end() ? shape.identity() : Identity(to_class->second, "")];
        if (unit.parts[0].empty()) {
          unit = {shape.name,
                  shape.group,
                  shape.name != kOtherShapes,
                  {std::vector<RecordedShape>(processes[0].size()),
                   std::vector<RecordedShape>(processes[1].size())}};
        }
        if (shape.name != unit.name && !unit.name.starts_with('('))
          unit.name = shape.is_class ? shape.name : "(like " + unit.name + ")";
        unit.parts[side][process].Add(shape);
        unit.sums[side].Add(shape);
      }
    }
  }
  for (auto& [identity, unit] : units) {
    const auto each = [&, &own = unit](std::size_t side) {
      return Count(own.sums[side].runs.timed.count) / Count(processes[side].size());
    };
    unit.runs = unit.is_known ? std::min(each(0), each(1)) : 0;
    units_.push_back(std::move(unit));
  }
  FitGrowth();
}

// By least squares over A's units, each weighed by its time.
void LikeTraffic::FitGrowth() {
  double weights = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  for (const Unit& unit : units_) {
    const RecordedShape& own = unit.sums[0];
    const double weight = unit.runs > 0 ? own.runs.timed.sum.count() : 0;
    const double size = std::log(own.elements + 1);
    weights += weight;
    x += weight * size;
    y += weight * LogNanos(own.runs.latency.median);
    xx += weight * size * size;
    xy += weight * size * LogNanos(own.runs.latency.median);
  }
  constexpr double kLeastSpread = 1e-3;
  if (const double spread = xx * weights - x * x; spread > kLeastSpread * weights * weights)
    growth_ = std::clamp((xy * weights - x * y) / spread, 0.0, 2.0);
}

bool LikeTraffic::empty() const {
  return std::ranges::none_of(units_, [](const Unit& unit) { return unit.runs > 0; });
}

double LikeTraffic::SizeFactor(const Unit& unit, const RecordedShape& part) const {
  return std::pow((unit.sums[0].elements + 1) / (part.elements + 1), growth_);
}

std::uint64_t LikeTraffic::RunsOf(std::size_t side, std::size_t process) const {
  std::uint64_t runs = 0;
  for (const Unit& unit : units_)
    runs += unit.runs > 0 ? unit.parts[side][process].runs.timed.count : 0;
  return runs;
}

// The process's runs of each unit are weighed so that the unit has its share of the like traffic.
std::optional<double> LikeTraffic::TailOf(std::size_t side, std::size_t process,
                                          double share) const {
  std::vector<std::pair<double, double>> runs;  // Latencies, and their weights.
  double weights = 0;
  for (const Unit& unit : units_) {
    const RecordedShape& part = unit.parts[side][process];
    const LatencyCounts& timed = part.runs.timed;
    if (unit.runs == 0 || timed.count == 0) continue;
    weights += unit.runs;
    for (const auto& [start, bucket] : timed.buckets) {
      const MeanNanos middle =
          MeanNanos(std::max(start, timed.least) + std::min(bucket.end, timed.most)) / 2;
      runs.emplace_back(std::max(middle.count(), 1.0) * SizeFactor(unit, part),
                        unit.runs * Count(bucket.count) / Count(timed.count));
    }
  }
  std::ranges::sort(runs);
  double below = 0;
  for (const auto& [latency, weight] : runs) {
    below += weight;
    if (below >= share * weights) return std::log(latency);
  }
  return std::nullopt;
}

std::optional<double> LikeTraffic::FigureOf(std::size_t side, std::size_t process,
                                            Metric metric) const {
  if (metric == Metric::kP90 || metric == Metric::kP99)
    return TailOf(side, process, metric == Metric::kP90 ? 0.9 : 0.99);
  struct Deviation {
    double slower = 0;    // How much slower the process is on a unit than both sides are.
    double time = 0;      // The unit's.
    double presence = 0;  // The share of the side's processes that ran the unit.
  };
  std::vector<Deviation> deviations;
  double level = 0;
  double runs = 0;
  for (const Unit& unit : units_) {
    if (unit.runs == 0) continue;
    const auto log_of = [&](const RecordedShape& part) {
      return LogNanos(opmeter::FigureOf(part.runs.latency, metric)) +
             std::log(SizeFactor(unit, part));
    };
    const double centre = (log_of(unit.sums[0]) + log_of(unit.sums[1])) / 2;
    const double time = unit.runs * std::exp(centre);
    level += time;
    runs += unit.runs;
    const std::vector<RecordedShape>& parts = unit.parts[side];
    const auto ran = [](const RecordedShape& part) { return part.runs.timed.count > 0; };
    if (ran(parts[process]))
      deviations.push_back({log_of(parts[process]) - centre, time,
                            Count(std::ranges::count_if(parts, ran)) / Count(parts.size())});
  }
  if (deviations.empty()) return std::nullopt;
  // The process's usual deviation stands for the units that it did not run. Where it did run a rare
  // unit it speaks for the others too, so that the mean over processes holds the unit's whole
  // change, and their spread shows how little that rests on.
  double usual = 0;
  double weights = 0;
  for (const auto& [slower, time, presence] : deviations) {
    usual += slower * time * presence * presence;
    weights += time * presence * presence;
  }
  usual /= weights;
  double figure = usual;
  for (const auto& [slower, time, presence] : deviations)
    figure += (slower - usual) * time / presence / level;
  return figure + std::log(level / runs);
}

Traffic LikeTraffic::ByGroup(std::size_t side) const {
  Traffic traffic;
  for (const Unit& unit : units_) {
    if (unit.runs == 0) continue;
    traffic[unit.group].runs += unit.runs;
    traffic[unit.group].time +=
        unit.runs * std::max(unit.sums[side].runs.latency.median.value_or(Nanos(1)), Nanos(1));
  }
  return traffic;
}

}  // namespace opmeter
