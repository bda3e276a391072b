#include "telemetry/sampler.h"

#include <gtest/gtest.h>

namespace opmeter::telemetry {
namespace {

constexpr std::int64_t kRun = 1'000'000;

// Whether it was sampled. A sample takes three times as long.
bool Step(Sampler& sampler, std::uint64_t shape = 1, std::int64_t nanos = kRun) {
  const bool sampled = sampler.Take(shape) != Sampler::kSkip;
  sampler.Ran(shape, sampled ? 3 * nanos : nanos, sampled);
  return sampled;
}

TEST(Sampler, SpendsMuchOfItsBudgetAndNoMore) {
  for (const double budget : {0.01, 0.1}) {
    Sampler sampler(budget);
    double added = 0;
    for (int run = 0; run < 100'000; ++run)
      added += Step(sampler, run % 3, run % 50 == 49 ? 5 * kRun : kRun) ? 2 : 0;
    EXPECT_LE(added / 100'000, budget);
    EXPECT_GE(added / 100'000, budget / 4);
  }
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
  EXPECT_EQ(sampler.Take(1), Sampler::kSampleAfterSlowRun);
  sampler.Ran(1, 3 * kRun, true);
  // That sample is not paid for yet.
  Step(sampler, 1, 10 * kRun);
  EXPECT_FALSE(Step(sampler, 1));
}

}  // namespace
}  // namespace opmeter::telemetry
