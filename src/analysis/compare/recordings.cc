#include "analysis/compare/recordings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <map>

#include "profile/recorded.h"

namespace opmeter {
namespace {

using Model = std::vector<Profile>;

std::vector<Model> ModelsOf(std::vector<Profile> profiles) {
  std::map<std::uint64_t, Model> by_key;
  for (Profile& profile : profiles) {
    if (profile.recorded->model > 1 && profile.recorded->runs.timed.count > 0)
      by_key[profile.recorded->key].push_back(std::move(profile));
  }
  std::vector<Model> models;
  for (auto& [key, model] : by_key) models.push_back(std::move(model));
  return models;
}

MeanNanos TimeOf(const Model& model) {
  MeanNanos time{};
  for (const Profile& profile : model) time += profile.recorded->runs.time;
  return time;
}

// One shape on one side.
struct Tally {
  LatencyCounts runs;
  std::vector<double> logarithms;  // Of the metric, in each process that has enough runs for it.

  double centre() const {
    double sum = 0;
    for (const double one : logarithms) sum += one;
    return sum / static_cast<double>(logarithms.size());
  }
  double mean() const { return runs.sum.count() / static_cast<double>(runs.count); }
};
using Shapes = std::map<std::string, Both<Tally>>;

std::optional<double> LogarithmOf(const RecordedRuns& runs, Metric metric) {
  const Nanos figure = FigureOf(runs.latency, metric).value_or(Nanos(0));
  if (figure <= Nanos(0) || runs.timed.count < FewestRuns(metric)) return std::nullopt;
  return std::log(static_cast<double>(figure.count()));
}

bool IsLike(const Shapes::value_type& shape) {
  return shape.first != kOtherShapes && !shape.second[0].logarithms.empty() &&
         !shape.second[1].logarithms.empty();
}

Nanos FromLogarithm(double logarithm) {
  return std::chrono::round<Nanos>(MeanNanos(std::exp(logarithm)));
}

// How much slower a process is than both sides are on its shapes, each weighed by its time in A.
std::optional<double> FigureOn(const Recorded& process, const Shapes& shapes, Metric metric) {
  double sum = 0;
  double weights = 0;
  for (const auto& [name, runs] : process.shapes) {
    const auto& shape = *shapes.find(name);
    const std::optional<double> own = LogarithmOf(runs, metric);
    if (!own || !IsLike(shape)) continue;
    const auto& [a, b] = shape.second;
    sum += a.runs.sum.count() * (*own - (a.centre() + b.centre()) / 2);
    weights += a.runs.sum.count();
  }
  return weights > 0 ? std::optional(sum / weights) : std::nullopt;
}

// A shape that only B has would have cost in A what it costs in B, less B's slowdown.
ShapeMix MixOf(const Shapes& shapes, std::optional<double> slowdown) {
  Both<LatencyCounts> all;
  for (const auto& [name, sides] : shapes) {
    for (const std::size_t side : {0, 1}) all[side].Add(sides[side].runs);
  }
  const Both<double> means = {Tally{all[0]}.mean(), Tally{all[1]}.mean()};
  ShapeMix mix{.overall = means[1] / means[0]};
  double with_mix_of_b = 0;
  for (const auto& shape : shapes) {
    const auto& [name, sides] = shape;
    if (sides[0].runs.count + sides[1].runs.count == 0) continue;
    ShapeChange& row = mix.shapes.emplace_back(ShapeChange{name});
    for (const std::size_t side : {0, 1}) {
      row.shares[side] =
          static_cast<double>(sides[side].runs.count) / static_cast<double>(all[side].count);
      if (!sides[side].logarithms.empty()) row.judged[side] = FromLogarithm(sides[side].centre());
      if (IsLike(shape)) mix.like_share += sides[side].runs.sum / (all[0].sum + all[1].sum);
    }
    if (sides[1].runs.count > 0)
      with_mix_of_b += row.shares[1] * (sides[0].runs.count > 0 && name != kOtherShapes
                                            ? sides[0].mean()
                                            : sides[1].mean() / slowdown.value_or(1));
  }
  if (slowdown) mix.effect = with_mix_of_b / means[0];
  std::ranges::stable_sort(mix.shapes, std::greater(),
                           [](const ShapeChange& row) { return row.shares[0] + row.shares[1]; });
  return mix;
}

}  // namespace

std::vector<Both<Model>> PairModels(Both<std::vector<Profile>> profiles,
                                    std::vector<Warning>& warnings) {
  Both<std::vector<Model>> left = {ModelsOf(std::move(profiles[0])),
                                   ModelsOf(std::move(profiles[1]))};
  const bool are_alone = left[0].size() == 1 && left[1].size() == 1;
  const std::vector<std::function<std::string(const Profile&)>> ways = {
      [](const Profile& one) { return std::to_string(one.recorded->key); },
      [](const Profile& one) { return one.recorded->hash; },
      [](const Profile& one) {
        return std::filesystem::path(one.source.model).filename().native();
      },
      [&](const Profile& /*one*/) { return are_alone ? "any" : ""; }};
  std::vector<Both<Model>> pairs;
  for (const auto& way : ways) {
    std::map<std::string, Both<std::vector<Model*>>> alike;
    for (const std::size_t side : {0, 1}) {
      for (Model& model : left[side]) alike[way(model[0])][side].push_back(&model);
    }
    for (const auto& [name, sides] : alike) {
      if (!name.empty() && sides[0].size() == 1 && sides[1].size() == 1)
        pairs.push_back({std::exchange(*sides[0][0], {}), std::exchange(*sides[1][0], {})});
    }
    for (std::vector<Model>& side : left) std::erase_if(side, std::mem_fn(&Model::empty));
  }
  for (const std::size_t side : {0, 1}) {
    for (const Model& model : left[side])
      warnings.push_back(
          {"unpaired_model",
           fmt::format("{} in {} has no one partner with timed runs on the other side",
                       model[0].source.model, side == 0 ? "A" : "B")});
  }
  std::ranges::stable_sort(pairs, std::greater(),
                           [](const Both<Model>& pair) { return TimeOf(pair[0]); });
  return pairs;
}

void JudgeLikeShapes(const Both<std::vector<Observed>>& processes, Comparison& comparison) {
  constexpr double kNoticeableMix = 0.05;
  constexpr double kEnoughAlike = 0.5;
  Shapes shapes;
  for (const std::size_t side : {0, 1}) {
    for (const Observed& process : processes[side]) {
      for (const auto& [name, runs] : process.profile.recorded->shapes) {
        shapes[name][side].runs.Add(runs.timed);
        if (const std::optional<double> own = LogarithmOf(runs, comparison.metric))
          shapes[name][side].logarithms.push_back(*own);
      }
    }
  }
  Both<std::vector<double>> standings;
  for (const std::size_t side : {0, 1}) {
    for (const Observed& process : processes[side]) {
      if (const std::optional<double> own =
              FigureOn(*process.profile.recorded, shapes, comparison.metric))
        standings[side].push_back(*own);
    }
  }
  if (standings[0].empty() || standings[1].empty()) {
    comparison.ratio = {comparison.mix.emplace(MixOf(shapes, std::nullopt)).overall};
    comparison.verdict = Verdict::kInconclusive;
    comparison.warnings.push_back({"no_like_shapes",
                                   "no input shape has enough runs on both sides, so the ratio is "
                                   "of mean latencies, and may be of the inputs alone"});
    return;
  }
  comparison.ratio = RatioOf(Difference(standings[0], standings[1]));
  comparison.verdict = Judge(comparison.ratio, comparison.threshold);
  for (const std::size_t side : {0, 1}) comparison.sides[side].processes = standings[side].size();
  const ShapeMix& mix = comparison.mix.emplace(MixOf(shapes, comparison.ratio.estimate));
  if (mix.like_share < kEnoughAlike) {
    comparison.ratio = {comparison.ratio.estimate};
    comparison.verdict = Verdict::kInconclusive;
    comparison.warnings.push_back(
        {"few_like_shapes", fmt::format("only {:.0f}% of the time is in shapes that both sides "
                                        "ran, so the ratio says little of the rest",
                                        100 * mix.like_share)});
  }
  if (mix.shapes.size() == 1) {
    for (const std::size_t side : {0, 1})
      comparison.sides[side].judged = mix.shapes[0].judged[side];
  }
  if (std::abs(std::log(mix.effect.value_or(1))) > kNoticeableMix) {
    comparison.warnings.push_back(
        {"shape_mix_changed",
         fmt::format("the mix of input shapes changed, which alone makes the mean latency {:.2f} "
                     "times as long; the verdict leaves that out, and the operators' times do not",
                     mix.effect.value_or(1))});
  }
}

}  // namespace opmeter
