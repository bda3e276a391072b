#include "analysis/compare/like_shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/compare/explain.h"
#include "analysis/compare/like_figures.h"

namespace opmeter {
namespace {

using Processes = Both<std::vector<Observed>>;

Nanos FromLogarithm(double logarithm) {
  return std::chrono::round<Nanos>(
      std::min<MeanNanos>(MeanNanos(std::exp(logarithm)), kMaxDuration));
}

double Average(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double MeanLatency(const LatencyCounts& runs) {
  return runs.sum.count() / static_cast<double>(runs.count);
}

Both<LatencyCounts> AllRuns(const LikeTraffic& traffic) {
  Both<LatencyCounts> all;
  for (const LikeTraffic::Unit& unit : traffic.units()) {
    for (const std::size_t side : {0, 1}) all[side].Add(unit.sums[side].runs.timed);
  }
  return all;
}

// A shape that only B has would have cost in A what it costs in B, less B's slowdown.
ShapeMix MixOf(const LikeTraffic& traffic, Metric metric, std::optional<double> slowdown) {
  const Both<LatencyCounts> all = AllRuns(traffic);
  const auto overall = [&](std::size_t side) {
    return MeanNanos(std::max(FigureOf(all[side].Figures(), metric).value_or(Nanos(1)), Nanos(1)));
  };
  ShapeMix mix{.overall = MeanLatency(all[1]) / MeanLatency(all[0]),
               .overall_metric = overall(1) / overall(0)};
  double with_mix_of_b = 0;
  for (const LikeTraffic::Unit& unit : traffic.units()) {
    ShapeChange& row = mix.shapes.emplace_back(ShapeChange{unit.name});
    for (const std::size_t side : {0, 1}) {
      const RecordedRuns& runs = unit.sums[side].runs;
      row.shares[side] =
          static_cast<double>(runs.timed.count) / static_cast<double>(all[side].count);
      if (runs.timed.count >= FewestRuns(metric)) row.judged[side] = FigureOf(runs.latency, metric);
      if (unit.runs > 0) mix.like_share += runs.timed.sum / (all[0].sum + all[1].sum);
    }
    if (row.shares[1] > 0)
      with_mix_of_b += row.shares[1] * (unit.runs > 0 ? MeanLatency(unit.sums[0].runs.timed)
                                                      : MeanLatency(unit.sums[1].runs.timed) /
                                                            slowdown.value_or(1));
  }
  if (slowdown) mix.effect = with_mix_of_b / MeanLatency(all[0]);
  std::ranges::stable_sort(mix.shapes, std::greater(),
                           [](const ShapeChange& row) { return row.shares[0] + row.shares[1]; });
  return mix;
}

// Whether most of the runs beyond a side's percentile are of shapes that the other side never ran.
bool TailIsUnlike(const LikeTraffic& traffic, Metric metric) {
  if (metric != Metric::kP90 && metric != Metric::kP99) return false;
  const Both<LatencyCounts> all = AllRuns(traffic);
  return std::ranges::any_of(std::array{0, 1}, [&](std::size_t side) {
    const Nanos edge = FigureOf(all[side].Figures(), metric).value_or(Nanos(0));
    double balance = 0;
    for (const LikeTraffic::Unit& unit : traffic.units()) {
      for (const auto& [start, bucket] : unit.sums[side].runs.timed.buckets) {
        if (bucket.end > edge)
          balance += (unit.runs > 0 ? -1 : 1) * static_cast<double>(bucket.count);
      }
    }
    return balance > 0;
  });
}

// Whether, in the order of their starts, each process of one side is next to its own of the other,
// on one host. It sorts the sides into that order.
bool SortIntoTurns(Processes& processes) {
  const auto start = [](const Observed& one) {
    return one.profile.recorded->process->start_unix_ns;
  };
  for (std::vector<Observed>& side : processes) std::ranges::stable_sort(side, {}, start);
  const auto& [a, b] = processes;
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i].profile.recorded->process->host != b[i].profile.recorded->process->host ||
        (i > 0 && std::min(start(a[i]), start(b[i])) <= std::max(start(a[i - 1]), start(b[i - 1]))))
      return false;
  }
  return true;
}

void WarnOfSpeed(const LikeFigures& figures, Comparison& comparison) {
  constexpr double kNoticeable = 0.02;
  const double gauge = figures.gauge_change.value_or(0);
  const double effect = figures.unadjusted ? *figures.unadjusted - figures.change.value : gauge;
  if (std::abs(effect) < kNoticeable) return;
  comparison.warnings.push_back(
      {"machine_speed_differed",
       fmt::format(
           "a fixed CPU benchmark, timed between the runs, took {:.2f} times as long for B as for "
           "A; {}",
           std::exp(gauge),
           figures.unadjusted
               ? fmt::format(
                     "the ratio is corrected for the machine's speed, and is {:.3f} uncorrected",
                     std::exp(*figures.unadjusted))
               : "the ratio is not corrected for that, so it may partly reflect the machine's "
                 "speed")});
}

void GiveUp(double ratio, Warning why, Comparison& comparison) {
  comparison.ratio = {ratio};
  comparison.verdict = Verdict::kInconclusive;
  comparison.warnings.push_back(std::move(why));
}

void JudgeLikeTraffic(const LikeTraffic& traffic, const Processes& processes, bool in_turns,
                      Comparison& comparison) {
  constexpr double kNoticeableMix = 0.05;
  constexpr double kEnoughAlike = 0.5;
  const Metric metric = comparison.metric;
  if (traffic.empty() || TailIsUnlike(traffic, metric)) {
    const Both<LatencyCounts> all = AllRuns(traffic);
    for (const std::size_t side : {0, 1})
      comparison.sides[side].judged = FigureOf(all[side].Figures(), metric);
    return GiveUp(
        comparison.mix.emplace(MixOf(traffic, metric, std::nullopt)).overall_metric,
        {traffic.empty() ? "no_like_shapes" : "unlike_tail",
         fmt::format(
             "{}, so the ratio compares all runs, and may reflect only the different inputs",
             traffic.empty() ? "no input shape was run on both sides"
                             : "the slowest runs have input shapes that only one side ran")},
        comparison);
  }
  const LikeFigures figures = LikeFiguresOf(traffic, processes, metric, in_turns);
  comparison.took_turns = figures.are_paired;
  comparison.ratio = RatioOf(figures.change);
  WarnOfSpeed(figures, comparison);
  comparison.verdict = Judge(comparison.ratio, comparison.threshold);
  std::uint64_t fewest = UINT64_MAX;
  for (const std::size_t side : {0, 1}) {
    comparison.sides[side].processes = figures.known[side].size();
    comparison.sides[side].judged = FromLogarithm(Average(figures.known[side]));
    for (std::size_t process = 0; process < processes[side].size(); ++process) {
      if (const std::uint64_t runs = traffic.RunsOf(side, process); runs > 0)
        fewest = std::min(fewest, runs);
    }
  }
  RequireRuns(fewest, "record for longer", comparison);
  const ShapeMix& mix = comparison.mix.emplace(MixOf(traffic, metric, comparison.ratio.estimate));
  if (mix.like_share < kEnoughAlike) {
    GiveUp(comparison.ratio.estimate,
           {"few_like_shapes", fmt::format("only {:.0f}% of the time is in shapes that both sides "
                                           "ran, so the ratio says little about the other shapes",
                                           100 * mix.like_share)},
           comparison);
  }
  if (std::abs(std::log(mix.effect.value_or(1))) > kNoticeableMix) {
    comparison.warnings.push_back(
        {"shape_mix_changed",
         fmt::format("the mix of input shapes changed, which alone makes the mean latency {:.2f} "
                     "times as long; the verdict and the operator times exclude that effect",
                     mix.effect.value_or(1))});
  }
}

// Gives each process's operators the times that they would have on the like traffic.
void MoveToLikeTraffic(const LikeTraffic& traffic, const LikeFigures& figures, Metric metric,
                       Processes& processes) {
  // Samples of unknown shapes cannot be weighed anew, and then neither are the other side's.
  const bool can_weigh = std::ranges::none_of(
      processes | std::views::join,
      [](const Observed& one) { return one.profile.recorded->groups.contains(kAnyGroup); });
  for (const std::size_t side : {0, 1}) {
    const Traffic by_group = traffic.ByGroup(side);
    for (std::size_t process = 0; process < processes[side].size(); ++process) {
      auto& [profile, summary] = processes[side][process];
      const std::optional<double> figure = figures.by_process[side][process];
      if (!figure) summary.operators.clear();
      const Nanos latency = FromLogarithm(figure.value_or(0));
      const std::optional<TrafficEstimate> estimate =
          can_weigh
              ? EstimateTraffic(profile, by_group, latency,
                                metric == Metric::kMean ? RunsOfShape::kAll : RunsOfShape::kCalm)
              : std::nullopt;
      for (OperatorSummary& op : summary.operators) {
        op.self = std::chrono::floor<Nanos>(estimate ? estimate->correction.operators[op.id].self
                                                     : op.share * latency);
      }
    }
  }
}

// A recorded process may have no operators, or only those of its first run.
void ExplainRecorded(const LikeTraffic& traffic, Processes processes, bool in_turns,
                     Comparison& comparison) {
  // As in a live comparison, the rows are of the usual run, whatever tail is judged.
  const Metric metric = comparison.metric == Metric::kMean ? Metric::kMean : Metric::kMedian;
  LikeFigures figures;
  if (!traffic.empty()) {
    figures = LikeFiguresOf(traffic, processes, metric, in_turns);
    MoveToLikeTraffic(traffic, figures, metric, processes);
  }
  const auto is_warm = [](const Observed& one) {
    return !one.summary.operators.empty() && !one.profile.recorded->operators_are_cold;
  };
  const bool has_warm =
      std::ranges::any_of(processes[0], is_warm) && std::ranges::any_of(processes[1], is_warm);
  for (std::vector<Observed>& side : processes)
    std::erase_if(side, [&](const Observed& one) {
      return one.summary.operators.empty() || is_warm(one) != has_warm;
    });
  comparison.basis = "operators";
  if (processes[0].empty() || processes[1].empty()) return;
  ExplainApart(processes, comparison);
  if (traffic.empty()) return;
  comparison.basis = metric == Metric::kMean ? "mean" : "median";
  for (const std::size_t side : {0, 1}) {
    const Nanos whole = FromLogarithm(Average(figures.known[side]));
    comparison.unattributed[side] += whole - std::exchange(comparison.whole[side], whole);
  }
}

}  // namespace

void CompareLikeShapes(Processes processes, Comparison& comparison) {
  const bool in_turns = SortIntoTurns(processes);
  const LikeTraffic traffic(processes);
  JudgeLikeTraffic(traffic, processes, in_turns, comparison);
  ExplainRecorded(traffic, std::move(processes), in_turns, comparison);
}

}  // namespace opmeter
