#include "analysis/detail/detail.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>

#include "analysis/detail/run_timeline.h"
#include "analysis/groups.h"
#include "analysis/operator_times.h"
#include "core/profile/recorded.h"
#include "core/profile/statistics.h"
#include "core/profile/timeline.h"

namespace opmeter {
namespace {

constexpr std::int64_t kLatencyBins = 40;
constexpr std::int64_t kOperatorBins = 24;

// Each bin is a whole number of the clock's steps, or else some would catch more values than
// others.
void MakeBins(Nanos high, Nanos step, std::int64_t most, Distribution& distribution) {
  const Nanos range = std::max(high - distribution.low, Nanos(0));
  distribution.width = (range / step / most + 1) * step;
  distribution.bins.resize(range / distribution.width + 1);
}

void AddToDistribution(Nanos time, std::uint64_t count, Distribution& distribution) {
  const std::size_t bin = std::max(time - distribution.low, Nanos(0)) / distribution.width;
  (bin < distribution.bins.size() ? distribution.bins[bin] : distribution.beyond) += count;
}

std::optional<Distribution> DistributionOf(std::vector<Nanos> times, std::int64_t bins) {
  if (times.empty()) return std::nullopt;
  std::ranges::sort(times);
  Distribution all{times.size(), times.front(), Quantile(times, 0.5), times.back(), times.front()};
  // A few values in many bins would show no shape.
  constexpr std::int64_t kFewestBins = 8;
  bins = std::clamp<std::int64_t>(std::llround(2 * std::sqrt(times.size())), kFewestBins, bins);
  std::int64_t step = 0;
  for (const Nanos time : times) step = std::gcd(step, (time - all.low).count());
  MakeBins(times[times.size() - 1 - times.size() / 100], Nanos(std::max<std::int64_t>(step, 1)),
           bins, all);
  for (const Nanos time : times) AddToDistribution(time, 1, all);
  return all;
}

std::optional<Distribution> DistributionOf(const RecordedRuns& runs) {
  const LatencyCounts& timed = runs.timed;
  if (timed.buckets.empty() || !runs.latency.median || !runs.latency.p99) return std::nullopt;
  Nanos step(1);
  for (const auto& [start, bucket] : timed.buckets) {
    if (start <= *runs.latency.p99) step = std::max(step, bucket.end - start);
  }
  Distribution all{timed.count, std::min(timed.least, timed.most), *runs.latency.median, timed.most,
                   timed.buckets.begin()->first / step * step};
  MakeBins(*runs.latency.p99, step, kLatencyBins, all);
  for (const auto& [start, bucket] : timed.buckets) AddToDistribution(start, bucket.count, all);
  return all;
}

// The run times that the summary's latency is of, in order.
std::vector<Nanos> Latencies(const Profile& profile, const Summary& summary) {
  if (profile.measurement) return profile.measurement->latencies;
  std::vector<Nanos> latencies;
  for (const RunId run : summary.used_runs) {
    const std::optional<Nanos> duration = profile.runs[run].duration;
    if (!duration) return {};
    latencies.push_back(*duration);
  }
  return latencies;
}

std::vector<Stretch> SeriesOf(std::span<const Nanos> latencies, std::size_t most) {
  const std::size_t step = (latencies.size() + most - 1) / most;
  std::vector<Stretch> series;
  for (std::size_t first = 0; first < latencies.size(); first += step) {
    const auto runs = latencies.subspan(first, std::min(step, latencies.size() - first));
    series.push_back(
        {first, runs.size(), std::ranges::min(runs), Median(runs), std::ranges::max(runs)});
  }
  return series;
}

// Gives each stretch its place among all of a trace's runs, and adds the first runs that failed. A
// failed run is a stretch of no runs, since its time is in none of the figures.
void PlaceAmongAllRuns(const Profile& profile, const Summary& summary,
                       std::vector<Stretch>& series) {
  constexpr std::size_t kMostFailed = 20;
  if (profile.measurement || profile.recorded) return;
  for (Stretch& one : series) one.first = static_cast<std::size_t>(summary.used_runs[one.first]);
  std::size_t failed = 0;
  for (const RunId run : profile.runs.ids()) {
    if (!profile.runs[run].failed || ++failed > kMostFailed) continue;
    const Nanos time = profile.runs[run].duration.value_or(Nanos(0));
    series.push_back({static_cast<std::size_t>(run), 0, time, time, time});
  }
  std::ranges::stable_sort(series, {}, &Stretch::first);
}

void AddShapes(const Profile& profile, const Operator& op,
               const std::vector<std::pair<ShapeId, double>>& shares, OperatorDetail& detail) {
  constexpr std::size_t kMostShapes = 6;
  std::vector<std::pair<ShapeId, std::optional<double>>> uses(shares.begin(), shares.end());
  if (uses.empty()) {
    for (const Operands& operands : op.operands) uses.emplace_back(operands.shape, std::nullopt);
  }
  std::ranges::stable_sort(uses, std::greater(), [](const auto& use) { return use.second; });
  for (const auto& [shape, share] : uses) {
    if (detail.shapes.size() == kMostShapes) {
      ++detail.more_shapes;
      continue;
    }
    const auto operands = std::ranges::find(op.operands, shape, &Operands::shape);
    if (shape == kNo<ShapeId> && operands == op.operands.end()) continue;
    ShapeUse& use = detail.shapes.emplace_back();
    use = {shape == kNo<ShapeId> ? "" : profile.shapes[shape], share};
    if (operands != op.operands.end()) {
      use.inputs = operands->inputs;
      use.outputs = operands->outputs;
    }
  }
}

std::vector<OperatorDetail> DescribeOperators(const Profile& profile, const Summary& summary,
                                              const Positions& positions, std::size_t listed) {
  constexpr std::size_t kMostNodes = 40;
  const auto used = Membership(profile, summary.used_runs);
  const Table<SpanId, Nanos> self = SelfTimes(profile);
  std::vector<std::vector<Nanos>> calls(listed);
  std::vector<std::vector<Nanos>> kernels(listed);
  for (const SpanId id : profile.spans.ids()) {
    const Span& span = profile.spans[id];
    if (used[span.run] != 0 && positions[span.op] != kNotListed)
      calls[positions[span.op]].push_back(self[id]);
  }
  for (const Kernel& kernel : profile.kernels) {
    if (used[kernel.run] != 0 && positions[kernel.op] != kNotListed)
      kernels[positions[kernel.op]].push_back(kernel.duration);
  }
  const auto shares = ShapeShares(profile, summary.used_runs);

  std::vector<OperatorDetail> details(listed);
  for (std::size_t i = 0; i < listed; ++i) {
    const OperatorSummary& row = summary.operators[i];
    const Operator& op = profile.operators[row.id];
    OperatorDetail& detail = details[i];
    AddShapes(profile, op, shares[row.id], detail);
    for (const SourceNodeId node : op.source_nodes | std::views::take(kMostNodes))
      detail.nodes.push_back(profile.source_nodes[node]);
    detail.more_nodes = op.source_nodes.size() - detail.nodes.size();
    detail.calls = DistributionOf(std::move(calls[i]), kOperatorBins);
    detail.kernels = DistributionOf(std::move(kernels[i]), kOperatorBins);
    if (row.cost && row.cost->work.bytes > 0)
      detail.intensity = row.cost->work.flops / row.cost->work.bytes;
  }
  return details;
}

// The rows of the terminal's table, with the listed operators hung under them.
std::vector<Branch> TreeOf(const Summary& summary, Grouping by, std::size_t listed) {
  std::vector<Branch> tree;
  std::vector<std::size_t> path;
  std::map<std::string, std::size_t> places;
  for (const Group& row : GroupOperators(summary, {by, listed}).rows) {
    path.resize(row.depth);
    places[row.label] = tree.size();
    tree.push_back({row, path.empty() ? std::nullopt : std::optional(path.back())});
    path.push_back(tree.size() - 1);
  }
  Summary alone{.clock = summary.clock, .linked_share = summary.linked_share};
  for (std::size_t i = 0; i < listed; ++i) {
    // The one row of a table of one operator is its whole scope, or its type.
    alone.operators = {summary.operators[i]};
    Group own = GroupOperators(alone, {by, 1}).rows.front();
    std::string label = std::exchange(own.label, "");
    while (by == Grouping::kScope && !places.contains(label) && label.find('/') != label.npos)
      label.resize(label.rfind('/'));
    const auto holder = places.find(label);
    tree.push_back({own, holder == places.end() ? std::nullopt : std::optional(holder->second), i});
  }
  return tree;
}

}  // namespace

Detail DetailOf(const Profile& profile, const Summary& summary, std::size_t most) {
  constexpr std::size_t kMostStretches = 400;
  constexpr std::size_t kMostGroups = 20;
  constexpr std::size_t kBarsAnOperator = 8;
  const std::size_t listed = std::min(most, summary.operators.size());
  Positions positions(profile.operators.size(), kNotListed);
  for (std::size_t i = 0; i < listed; ++i) positions[summary.operators[i].id] = i;

  const std::vector<Nanos> latencies = Latencies(profile, summary);
  Detail detail{.latency = profile.recorded ? DistributionOf(profile.recorded->runs)
                                            : DistributionOf(latencies, kLatencyBins),
                .series = SeriesOf(latencies, std::min(kMostStretches, 4 * most)),
                .operators = DescribeOperators(profile, summary, positions, listed),
                .families = GroupOperators(summary, {Grouping::kFamily, kMostGroups}),
                .backends = GroupOperators(summary, {Grouping::kBackend, kMostGroups}),
                .scopes = TreeOf(summary, Grouping::kScope, listed),
                .types = TreeOf(summary, Grouping::kType, listed),
                .timeline = TimelineOf(profile, summary, positions, kBarsAnOperator * most)};
  PlaceAmongAllRuns(profile, summary, detail.series);
  detail.others = GroupOperators(summary, {Grouping::kOperator, listed}).others;
  return detail;
}

}  // namespace opmeter
