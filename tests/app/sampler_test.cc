#include "app/telemetry/sampler.h"

#include <gtest/gtest.h>

namespace opmeter::telemetry {
namespace {

constexpr std::int64_t kRun = 1'000'000;
constexpr char kThread = 0;

wire::ShapeClasses Shape(std::uint64_t key) { return {.fine = key + 1, .group = key + 1}; }

// Whether it was sampled. A sample takes three times as long.
bool Step(Sampler& sampler, std::uint64_t shape = 1, std::int64_t nanos = kRun) {
  const bool sampled = sampler.Take(Shape(shape), &kThread).choice != Sampler::kSkip;
  sampler.Ran(Shape(shape), sampled ? 3 * nanos : nanos, sampled);
  return sampled;
}

TEST(Sampler, SpendsMuchOfItsBudgetAndNoMore) {
  for (const double budget : {0.01, 0.1}) {
    Sampler sampler(budget);
    double added = 0;
    for (int run = 0; run < 100'000; ++run)
      added += Step(sampler, run % 3, run % 50 == 49 ? 5 * kRun : kRun) ? 2 : 0;
    EXPECT_LE(added / 100'000, budget);
    EXPECT_GE(added / 100'000, budget / 9);
  }
}

TEST(Sampler, SamplesGoWhereTheTimeIs) {
  Sampler sampler(0.01);
  std::array<double, 2> samples{};
  for (int run = 0; run < 1'000'000; ++run) {
    // One run in a thousand takes half of the time, and a sample adds as much to either kind.
    const std::size_t is_long = run % 1000 == 999 ? 1 : 0;
    const bool sampled = sampler.Take(Shape(is_long), &kThread).choice != Sampler::kSkip;
    sampler.Ran(Shape(is_long), (is_long != 0 ? 1000 : 1) * kRun + (sampled ? kRun : 0), sampled);
    samples[is_long] += sampled ? 1 : 0;
  }
  EXPECT_GT(samples[1], 40);
  EXPECT_NEAR(samples[1] / (samples[0] + samples[1]), 0.5, 0.1);
}

TEST(Sampler, OnlyAShapeThatDwarfsASamplesCostIsTimedThoughSampled) {
  Sampler sampler(0.01);
  for (int run = 0; run < 20'000; ++run) Step(sampler);
  sampler.Ran(Shape(2), 10 * kRun, false);
  sampler.Ran(Shape(3), 30 * kRun, false);
  EXPECT_FALSE(sampler.DwarfsItsCost(Shape(1), 30 * kRun, 0));
  EXPECT_FALSE(sampler.DwarfsItsCost(Shape(2), 12 * kRun, 0));
  EXPECT_TRUE(sampler.DwarfsItsCost(Shape(3), 32 * kRun, 0));
  EXPECT_TRUE(sampler.DwarfsItsCost(Shape(3), 32 * kRun, kRun / 2));
  EXPECT_FALSE(sampler.DwarfsItsCost(Shape(3), 42 * kRun, 10 * kRun));
}

TEST(Sampler, OneStalledSampleDoesNotStopTheSampling) {
  Sampler sampler(0.01);
  for (int run = 0; run < 20'000; ++run) Step(sampler);
  while (sampler.Take(Shape(1), &kThread).choice == Sampler::kSkip)
    sampler.Ran(Shape(1), kRun, false);
  sampler.Ran(Shape(1), 1000 * kRun, true);
  int samples = 0;
  for (int run = 0; run < 10'000; ++run) samples += Step(sampler) ? 1 : 0;
  EXPECT_GE(samples, 5);
}

TEST(Sampler, TakesTheFirstRunUnlessTheBudgetIsNothing) {
  Sampler some(1e-9);
  Sampler none(0);
  EXPECT_TRUE(Step(some));
  for (int run = 0; run < 1000; ++run) ASSERT_FALSE(Step(some) || Step(none));
}

TEST(Sampler, ASlowRunBringsASampleOfItsOwnShape) {
  Sampler sampler(0.001);
  for (int run = 0; run < 40; ++run) Step(sampler, run % 2);
  EXPECT_FALSE(Step(sampler, 1, 10 * kRun));
  EXPECT_FALSE(Step(sampler, 0));
  EXPECT_EQ(sampler.Take(Shape(1), &kThread).choice, Sampler::kSampleAfterSlowRun);
  sampler.Ran(Shape(1), 3 * kRun, true);
  // That sample is not paid for yet.
  Step(sampler, 1, 10 * kRun);
  EXPECT_FALSE(Step(sampler, 1));
}

TEST(Sampler, ALeadInBringsASampleOfItsGroupOnItsThreadAndBothArePaidFor) {
  constexpr char kOtherThread = 0;
  Sampler sampler(0.01);
  double added = 0;
  for (int run = 0; run < 100'000; ++run) {
    const Sampler::Turn turn = sampler.Take(Shape(1), &kThread);
    if (turn.choice != Sampler::kSkip && turn.tolerance != 0) {
      sampler.LedIn(Shape(1), &kThread, turn.choice);
      ASSERT_EQ(sampler.Take(Shape(1), &kOtherThread).choice, Sampler::kSkip);
      const Sampler::Turn next = sampler.Take(Shape(1), &kThread);
      ASSERT_EQ(next.choice, turn.choice);
      ASSERT_EQ(next.tolerance, 0);
      added += 4;
    }
    const bool sampled = turn.choice != Sampler::kSkip;
    sampler.Ran(Shape(1), sampled ? 3 * kRun : kRun, sampled);
  }
  EXPECT_NEAR(added / 100'000, 0.01 / 6, 0.0002);
}

TEST(Sampler, AfterALeadInOnlyTheSlowSizeIsSampledAsSlow) {
  Sampler sampler(0.001);
  const wire::ShapeClasses slow = Shape(1);
  const wire::ShapeClasses neighbour{.fine = 7, .group = slow.group};
  for (int run = 0; run < 20; ++run) Step(sampler);
  sampler.Ran(neighbour, kRun, false);
  sampler.LedIn(slow, &kThread, Sampler::kSampleAfterSlowRun);
  EXPECT_EQ(sampler.Take(neighbour, &kThread).choice, Sampler::kSample);
  sampler.LedIn(slow, &kThread, Sampler::kSampleAfterSlowRun);
  EXPECT_EQ(sampler.Take(slow, &kThread).choice, Sampler::kSampleAfterSlowRun);
}

TEST(Sampler, AChildIsNotOwedItsParentsSample) {
  Sampler sampler(0.001);
  for (int run = 0; run < 20; ++run) Step(sampler);
  sampler.LedIn(Shape(1), &kThread, Sampler::kSample);
  sampler.Inherit(0);
  EXPECT_FALSE(Step(sampler));
}

TEST(Sampler, ALaterRecordingsFirstSampleLimitsItsBacklog) {
  Sampler sampler(0.001);
  for (int run = 0; run < 20; ++run) Step(sampler);
  sampler.Restart();
  EXPECT_NEAR(static_cast<double>(sampler.Take(Shape(1), &kThread).tolerance), 0.0025 * kRun, 1);
}

}  // namespace
}  // namespace opmeter::telemetry
