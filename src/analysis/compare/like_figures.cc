#include "analysis/compare/like_figures.h"

#include <algorithm>
#include <cmath>

namespace opmeter {
namespace {

using Processes = Both<std::vector<Observed>>;

// A session's own threads slow the gauge too, and another kind of machine has another gauge.
bool HaveOneGauge(const Processes& processes) {
  const Profile& first = processes[0][0].profile;
  return std::ranges::all_of(processes | std::views::join, [&](const Observed& one) {
    const Recorded& own = *one.profile.recorded;
    return own.gauge && own.threads == first.recorded->threads &&
           one.profile.source.machine == first.source.machine;
  });
}

// It changes the figures only where the gauge explains much of how a side's processes differ. So a
// difference that comes with the side, and not with the moment, is never explained away.
void AllowForSpeed(const Processes& processes, LikeFigures& figures) {
  constexpr double kNarrower = 0.7;
  Both<std::vector<Covaried>> sides;
  Both<double> gauges{};
  for (const std::size_t side : {0, 1}) {
    if (figures.known[side].size() != processes[side].size()) return;
    for (std::size_t i = 0; i < processes[side].size(); ++i) {
      const MeanNanos gauge = processes[side][i].profile.recorded->gauge.value_or(MeanNanos(1));
      sides[side].push_back({figures.known[side][i], std::log(gauge.count())});
      gauges[side] += sides[side].back().cause / static_cast<double>(processes[side].size());
    }
  }
  figures.gauge_change = gauges[1] - gauges[0];
  const std::optional<Adjusted> adjusted = AdjustedDifference(sides[0], sides[1]);
  if (!adjusted || adjusted->slope <= 0 ||
      adjusted->difference.margin >= kNarrower * figures.change.margin.value_or(0))
    return;
  figures.unadjusted = std::exchange(figures.change, adjusted->difference).value;
  for (const std::size_t side : {0, 1}) {
    for (std::size_t i = 0; i < sides[side].size(); ++i) {
      figures.known[side][i] -=
          adjusted->slope * (sides[side][i].cause - (gauges[0] + gauges[1]) / 2);
      figures.by_process[side][i] = figures.known[side][i];
    }
  }
}

}  // namespace

LikeFigures LikeFiguresOf(const LikeTraffic& traffic, const Processes& processes, Metric metric,
                          bool in_turns) {
  LikeFigures figures;
  for (const std::size_t side : {0, 1}) {
    for (std::size_t process = 0; process < processes[side].size(); ++process) {
      const std::optional<double> own = traffic.FigureOf(side, process, metric);
      figures.by_process[side].push_back(own);
      if (own) figures.known[side].push_back(*own);
    }
  }
  const auto& [a, b] = figures.known;
  figures.are_paired = in_turns && a.size() == processes[0].size() && b.size() == a.size();
  std::vector<double> changes;
  for (std::size_t i = 0; i < a.size() && figures.are_paired; ++i) changes.push_back(b[i] - a[i]);
  figures.change = figures.are_paired ? Centre(changes) : Difference(a, b);
  if (HaveOneGauge(processes)) AllowForSpeed(processes, figures);
  return figures;
}

}  // namespace opmeter
