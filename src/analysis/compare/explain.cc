#include "analysis/compare/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "analysis/blocks.h"
#include "core/profile/statistics.h"

namespace opmeter {
namespace {

namespace stats = boost::math::statistics;

double Count(Nanos time) { return static_cast<double>(time.count()); }
Nanos Whole(double time) { return std::chrono::round<Nanos>(MeanNanos(time)); }

// A group, with its time in each process.
struct Series {
  OperatorGroup group;
  Both<std::vector<double>> times;
  double calls = 0;  // On the side that has more.
};

const Layer& MainOf(const Match& match, const Both<std::vector<Layer>>& layers) {
  const std::size_t side = match.layers[0].empty() ? 1 : 0;
  const auto rank = [&](std::size_t i) {
    const Layer& layer = layers[side][i];
    return std::pair(layer.is_helper, layer.family != "convolution" && layer.family != "matmul");
  };
  return layers[side][std::ranges::min(match.layers[side], {}, rank)];
}

OperatorGroup GroupOf(const Match& match, const Both<std::vector<Layer>>& layers) {
  const Layer& main = MainOf(match, layers);
  OperatorGroup group{std::string(match.by == MatchedBy::kFamily ? main.family : main.name())};
  group.by = match.by;
  for (const std::size_t side : {0, 1}) {
    for (const std::size_t i : match.layers[side]) {
      const Layer& layer = layers[side][i];
      const std::string type(layer.op->type.empty() ? layer.type : layer.op->type);
      group.names[side].push_back(layer.op->name);
      group.shapes[side].emplace_back(layer.shape);
      if (std::ranges::count(group.types[side], type) == 0) group.types[side].push_back(type);
      if (!layer.nodes.empty() && !layer.is_helper)
        group.nodes[side].push_back(*layer.nodes.front());
    }
  }
  return group;
}

// An operator that the runtime inserts is numbered anew in each process, so its key is its type and
// the layer that ran before it.
std::string KeyOf(const Match& match, const Both<std::vector<Layer>>& layers) {
  const std::size_t side = match.layers[0].empty() ? 1 : 0;
  const Layer* layer = &MainOf(match, layers);
  std::string key(1, match.layers[1].empty() ? 'a' : side == 1 ? 'b' : '=');
  if (match.by == MatchedBy::kFamily) return key.append(layer->family);
  key.append(layer->type).push_back('\0');
  while (layer->op->link == Link::kInserted && layer != layers[side].data()) --layer;
  return layer->op->link == Link::kInserted ? key : key.append(layer->name());
}

std::vector<Series> Gather(const Both<std::vector<Observed>>& processes, bool on_device) {
  std::vector<Series> all;
  std::map<std::string, std::size_t> places;
  const Both<std::size_t> counts = {processes[0].size(), processes[1].size()};
  for (std::size_t turn = 0; turn < std::ranges::max(counts); ++turn) {
    Both<std::vector<Layer>> layers;
    Both<bool> replays{};
    for (const std::size_t side : {0, 1}) {
      const Observed& process = processes[side][turn % counts[side]];
      layers[side] = LayersOf(process.profile, process.summary);
      replays[side] = process.summary.Warns("graph_capture");
    }
    std::map<std::string, int> repeats;
    for (const Match& match : MatchLayers(layers[0], layers[1])) {
      std::string key = KeyOf(match, layers);
      key += '\0' + std::to_string(repeats[key]++);
      const auto [place, is_new] = places.try_emplace(key, all.size());
      if (is_new) {
        all.push_back({GroupOf(match, layers),
                       {std::vector<double>(counts[0]), std::vector<double>(counts[1])}});
      }
      for (const std::size_t side : {0, 1}) {
        // The host calls no operator of a captured graph, so all of its time is unattributed.
        if (turn >= counts[side] || (replays[side] && !on_device)) continue;
        double calls = 0;
        for (const std::size_t i : match.layers[side]) {
          const OperatorSummary& op = *layers[side][i].op;
          all[place->second].calls = std::max(all[place->second].calls, calls += op.calls);
          all[place->second].times[side][turn] +=
              Count(on_device ? op.device.value_or(Nanos(0)) : op.self);
          all[place->second].group.queues_only[side] |= op.queues_only && !on_device;
        }
      }
    }
  }
  std::erase_if(all, [](const Series& series) { return series.calls == 0; });
  return all;
}

bool HasRatios(const Series& series) {
  return std::ranges::min(series.times[0]) > 0 && std::ranges::min(series.times[1]) > 0;
}

// A slow spell multiplies both sides' times, so ratios are steadier than differences.
Estimate TestPairs(const Series& series) {
  const auto& [a, b] = series.times;
  const bool has_ratios = HasRatios(series);
  std::vector<double> changes(a.size());
  std::ranges::transform(a, b, changes.begin(), [&](double from, double to) {
    return has_ratios ? std::log(to / from) : to - from;
  });
  return Centre(changes);
}

// The test's own interval, as a change in the group's time. One of a ratio needs A's time for that,
// which is unsure too: by `base_margin`, in its logarithm. A live comparison scales times to other
// runs than the test was of, so the interval is widened if it would not hold the change.
std::optional<Interval> IntervalOf(const OperatorGroup& group, const Estimate& test,
                                   std::optional<double> base_margin) {
  if (!test.margin) return std::nullopt;
  constexpr double kLargestLog = 50;
  Interval interval{group.delta(), group.delta()};
  for (const double end : {test.value - *test.margin, test.value + *test.margin}) {
    for (const double sign : {-1.0, 1.0}) {
      const double change = base_margin ? Count(group.times[0]) *
                                              std::exp(sign * std::min(*base_margin, kLargestLog)) *
                                              std::expm1(std::min(end, kLargestLog))
                                        : end;
      const Nanos bound = Whole(std::clamp(change, -Count(kMaxTimestamp), Count(kMaxTimestamp)));
      interval = {std::min(interval.low, bound), std::max(interval.high, bound)};
    }
  }
  return interval;
}

// Nothing where the pairs were tested by their differences.
std::optional<double> BaseMargin(const Series& series) {
  if (!HasRatios(series)) return std::nullopt;
  std::vector<double> logs = series.times[0];
  for (double& time : logs) time = std::log(time);
  return Centre(logs).margin;
}

// Tests a series that has its times, and sets its interval.
using SeriesTest = std::function<Estimate(Series&)>;

void TestEach(std::vector<Series>& all, const SeriesTest& test) {
  std::vector<Estimate> tests(all.size());
  std::ranges::transform(all, tests.begin(), test);
  std::vector<double> p_values(tests.size());
  std::ranges::transform(tests, p_values.begin(),
                         [](const Estimate& one) { return one.p.value_or(1); });
  const std::vector<bool> significant = Significant(p_values);
  for (std::size_t i = 0; i < all.size(); ++i) {
    OperatorGroup& group = all[i].group;
    // Runtimes report whole microseconds, and what is finer comes from our own model of them.
    const bool is_resolved = abs(group.delta()) >= all[i].calls * MeanNanos(1000);
    if (tests[i].p) group.significant = significant[i] && is_resolved;
    const std::optional<double> margin = tests[i].margin;
    group.looks_real = !margin || std::abs(tests[i].value) > *margin;
  }
}

void AddBlock(const Series& block, Series& layer) {
  ++layer.group.blocks;
  layer.calls += block.calls;
  for (const std::size_t side : {0, 1}) {
    layer.group.times[side] += block.group.times[side];
    std::ranges::transform(layer.times[side], block.times[side], layer.times[side].begin(),
                           std::plus());
  }
}

// A block whose change is unlike its siblings' keeps a row of its own. A time to queue work
// says nothing of the block.
std::vector<Series> Folded(const std::vector<Series>& all, Nanos whole) {
  constexpr double kOfALayer = 0.25;
  constexpr double kOfTheWhole = 0.003;
  std::vector<Foldable> rows;
  for (const Series& series : all) {
    const OperatorGroup& group = series.group;
    rows.push_back(
        {group.label,
         fmt::format("{}>{}", fmt::join(group.types[0], " "), fmt::join(group.types[1], " ")),
         fmt::format("{}", fmt::join(group.shapes[0], " "))});
  }
  std::vector<Series> layers;
  for (const Fold& fold : FoldBlocks(rows)) {
    std::vector<Nanos> changes;
    std::vector<Nanos> times;
    for (const std::size_t row : fold.members) {
      changes.push_back(all[row].group.delta());
      times.push_back(std::ranges::min(all[row].group.times));
    }
    const Nanos usual = Median(changes);
    const MeanNanos far = std::max(kOfALayer * Median(times), kOfTheWhole * whole);
    std::optional<Series> layer;
    for (const std::size_t row : fold.members) {
      const Series& block = all[row];
      if (block.group.looks_real && !block.group.has_queueing() &&
          abs(block.group.delta() - usual) > far) {
        layers.push_back(block);
      } else if (layer) {
        AddBlock(block, *layer);
        layer->group.label = fold.pattern;
      } else {
        layer = block;
      }
    }
    if (layer) layers.push_back(*std::move(layer));
  }
  return layers;
}

std::vector<OperatorGroup> ByChange(std::vector<Series> all, const Both<Nanos>& whole) {
  std::vector<OperatorGroup> groups;
  for (Series& series : all) {
    OperatorGroup& group = groups.emplace_back(std::move(series.group));
    for (const std::size_t side : {0, 1}) {
      for (const double time : series.times[side]) group.by_process[side].push_back(Whole(time));
    }
  }
  const int direction = whole[1] >= whole[0] ? 1 : -1;
  std::ranges::stable_sort(groups, std::greater(),
                           [&](const OperatorGroup& group) { return direction * group.delta(); });
  return groups;
}

void Finish(std::vector<Series> all, const SeriesTest& test, Comparison& comparison) {
  TestEach(all, test);
  std::vector<Series> layers = Folded(all, std::ranges::min(comparison.whole));
  TestEach(layers, test);
  comparison.groups = ByChange(std::move(all), comparison.whole);
  comparison.layers = ByChange(std::move(layers), comparison.whole);
  comparison.unattributed = comparison.whole;
  double total = 0;
  double matched = 0;
  for (const OperatorGroup& group : comparison.groups) {
    for (const std::size_t side : {0, 1}) {
      comparison.unattributed[side] -= group.times[side];
      total += Count(group.times[side]);
      matched += group.by < MatchedBy::kFamily ? Count(group.times[side]) : 0;
    }
  }
  if (total > 0) comparison.matched_share = matched / total;
}

}  // namespace

void ExplainPairs(const Both<std::vector<Observed>>& processes, Comparison& comparison) {
  std::vector<Series> all = Gather(processes, false);
  // The machine's speed differs from pair to pair, so a group's figure is its median share. What is
  // scaled to the whole is all that the operators had, and not the unattributed rest.
  Both<std::vector<double>> shares;
  for (const Series& series : all) {
    for (const std::size_t side : {0, 1}) {
      std::vector<double> own = series.times[side];
      for (std::size_t i = 0; i < own.size(); ++i)
        own[i] /= std::max(Count(processes[side][i].summary.whole), 1.0);
      shares[side].push_back(stats::median(own));
    }
  }
  for (const std::size_t side : {0, 1}) {
    std::vector<double> rests;
    for (const Observed& process : processes[side])
      rests.push_back(process.summary.unattributed_share);
    const double sum = std::accumulate(shares[side].begin(), shares[side].end(), 0.0);
    const double scale =
        sum > 0 ? Count(comparison.whole[side]) * (1 - stats::median(rests)) / sum : 0;
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i].group.times[side] = std::chrono::floor<Nanos>(MeanNanos(shares[side][i] * scale));
  }
  const auto test = [](Series& series) {
    const Estimate change = TestPairs(series);
    series.group.interval = IntervalOf(series.group, change, BaseMargin(series));
    return change;
  };
  Finish(std::move(all), test, comparison);
}

void ExplainApart(const Both<std::vector<Observed>>& processes, Comparison& comparison) {
  const auto holds_for_all = [&](auto test) {
    return std::ranges::all_of(processes, [&](const std::vector<Observed>& side) {
      return std::ranges::all_of(side, test, &Observed::summary);
    });
  };
  const bool on_device = holds_for_all([](const Summary& one) { return one.device.has_value(); });
  const bool has_runs =
      holds_for_all([](const Summary& one) { return one.latency.mean && !one.is_recording(); });
  comparison.basis = on_device ? "device" : has_runs ? "mean" : "operators";

  std::vector<Series> all = Gather(processes, on_device);
  comparison.whole = {};
  for (Series& series : all) {
    for (const std::size_t side : {0, 1}) {
      series.group.times[side] = Whole(stats::mean(series.times[side]));
      comparison.whole[side] += series.group.times[side];
    }
  }
  for (std::size_t side = 0; side < 2 && comparison.basis == "mean"; ++side) {
    std::vector<double> means;
    for (const Observed& process : processes[side])
      means.push_back(Count(process.summary.latency.mean.value_or(Nanos(0))));
    comparison.whole[side] = Whole(stats::mean(means));
  }
  const auto test = [](Series& series) {
    const Estimate change = Difference(series.times[0], series.times[1]);
    series.group.interval = IntervalOf(series.group, change, std::nullopt);
    return change;
  };
  Finish(std::move(all), test, comparison);
}

}  // namespace opmeter
