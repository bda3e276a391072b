#include <gtest/gtest.h>

#include <cmath>

#include "analysis/compare/saved.h"
#include "core/profile/recorded.h"

namespace opmeter {
namespace {

using Shapes = std::map<std::string, std::pair<std::uint64_t, double>>;  // Runs, and milliseconds.

// Six processes, whose speeds differ by up to 1%.
std::vector<Profile> Processes(const std::string& model, const std::string& hash,
                               const Shapes& shapes) {
  std::vector<Profile> profiles;
  for (int i = 0; i < 6; ++i) {
    Recorded recorded{std::make_shared<RecordedProcess>(), 2,
                      std::hash<std::string>()(model + hash), "", hash};
    for (const auto& [shape, given] : shapes) {
      const Nanos time(std::llround(given.second * 1e6 * (1 + 0.002 * i)));
      RecordedRuns runs;
      runs.Add(
          {.timed = {{{time, {time, given.first}}}, given.first, time * given.first, time, time},
           .time = time * given.first});
      recorded.runs.Add(runs);
      recorded.shapes.push_back({shape, runs});
    }
    profiles.push_back({.source = {.model = model, .process = std::to_string(i)},
                        .aggregates = Aggregates{.latency = recorded.runs.latency},
                        .recorded = std::make_shared<Recorded>(recorded)});
  }
  return profiles;
}

Comparison Compare(const Shapes& a, const Shapes& b) {
  return CompareSaved({Processes("m", "1", a), Processes("m", "1", b)}, std::nullopt,
                      {.threshold = 0.01})
      ->at(0);
}

TEST(Recordings, AChangedMixIsNoSlowdown) {
  const Comparison result =
      Compare({{"1", {90, 1}}, {"8", {10, 8}}}, {{"1", {10, 1}}, {"8", {90, 8}}});
  EXPECT_EQ(result.verdict, Verdict::kSame);
  EXPECT_NEAR(result.mix->overall, 7.3 / 1.7, 1e-6);
  EXPECT_NEAR(*result.mix->effect, 7.3 / 1.7, 1e-6);
  EXPECT_EQ(result.warnings[0].code, "shape_mix_changed");
}

TEST(Recordings, ASlowdownIsFoundUnderALighterMix) {
  const Comparison result = Compare({{"1", {50, 1}}, {"8", {50, 8}}},
                                    {{"1", {80, 1.2}}, {"8", {10, 9.6}}, {"2", {10, 2.4}}});
  EXPECT_EQ(result.verdict, Verdict::kSlower);
  EXPECT_NEAR(result.ratio.estimate, 1.2, 1e-6);
  EXPECT_NEAR(*result.mix->effect, 1.8 / 4.5, 1e-6);
  EXPECT_NEAR(result.mix->overall, 1.2 * 1.8 / 4.5, 1e-6);
}

TEST(Recordings, WithNoLikeShapeThereIsNoVerdict) {
  const Comparison result =
      Compare({{"1", {9, 1}}, {kOtherShapes, {9, 1}}}, {{"2", {9, 2}}, {kOtherShapes, {9, 2}}});
  EXPECT_EQ(std::tuple(result.verdict, result.ratio.low, result.warnings[0].code),
            std::tuple(Verdict::kInconclusive, std::nullopt, "no_like_shapes"));
}

TEST(Recordings, OneSmallLikeShapeGivesNoVerdict) {
  const Comparison result =
      Compare({{"1", {9, 1}}, {kOtherShapes, {90, 1}}}, {{"1", {9, 1}}, {kOtherShapes, {90, 2}}});
  EXPECT_EQ(CheckGate(result.ratio, 0.03), Gate::kUnsure);
  EXPECT_EQ(result.warnings[0].code, "few_like_shapes");
}

TEST(Recordings, TheMediansIntervalNarrowsWithMoreRuns) {
  const auto uncertainty = [](std::uint64_t each) {
    LatencyCounts counts;
    for (Nanos time(1000); time <= Nanos(2000); time += Nanos(100))
      counts.Add({{{time, {time, each}}}, each, time * each, time, time});
    return counts.MedianUncertainty();
  };
  EXPECT_NEAR(uncertainty(1), 0.2, 0.01);
  EXPECT_EQ(uncertainty(1000), 0);
}

TEST(Recordings, ModelsPairByHashAndThenByName) {
  Both<std::vector<Profile>> sides;
  const auto add = [&](std::size_t side, const std::string& model, const std::string& hash,
                       double time) {
    std::ranges::move(Processes(model, hash, {{"1", {9, time}}}), std::back_inserter(sides[side]));
  };
  add(0, "/old/det", "1", 4);
  add(0, "/old/rec", "2", 2);
  add(0, "/old/gone", "3", 1);
  add(1, "/new/renamed", "1", 4);
  add(1, "/new/rec", "4", 1);
  add(1, "/new/added", "5", 1);
  const std::vector<Comparison> results = *CompareSaved(sides, std::nullopt, {.threshold = 0.01});
  ASSERT_EQ(results.size(), 2U);
  EXPECT_EQ(std::pair(results[0].sides[1].source.model, results[0].verdict),
            std::pair(std::string("/new/renamed"), Verdict::kSame));
  EXPECT_EQ(std::pair(results[1].sides[1].source.model, results[1].verdict),
            std::pair(std::string("/new/rec"), Verdict::kFaster));
  EXPECT_EQ(results[0].warnings[0].message,
            "/old/gone in A was not compared: the other side has no single matching model with "
            "timed runs");
}

}  // namespace
}  // namespace opmeter
