#include "agent/schedule.h"

#include <gmock/gmock.h>

#include <numeric>

namespace opmeter::agent {
namespace {

using namespace std::chrono_literals;

struct Measurement {
  std::uint64_t warmup_runs = 1;
  std::vector<Nanos> latencies;
};

// Measures a pretend model, whose latency is a function of the time that it has run for.
Measurement Measure(const Budget& budget, const std::function<Nanos(Nanos)>& latency) {
  Nanos now{};
  const auto run = [&](const RunMany& batch) -> Result<Timings> {
    Timings timings;
    const Nanos start = now;
    do {
      now += timings.latencies.emplace_back(latency(now));
    } while (timings.latencies.size() < batch.runs && now - start < batch.time);
    return timings;
  };
  Measurement measured;
  const auto report = [&](const Batch& batch) {
    const std::vector<Nanos>& runs = batch.timings.latencies;
    if (batch.is_warm_up) measured.warmup_runs += runs.size();
    if (!batch.is_warm_up)
      measured.latencies.insert(measured.latencies.end(), runs.begin(), runs.end());
  };
  EXPECT_TRUE(FollowSchedule(run({1})->latencies[0], budget, run, report).ok());
  return measured;
}

Nanos Spent(const Measurement& measured) {
  return std::accumulate(measured.latencies.begin(), measured.latencies.end(), Nanos(0));
}

TEST(Schedule, WarmUpLastsUntilTheSpeedSettles) {
  const Measurement measured =
      Measure({}, [](Nanos now) { return 1ms + std::max<Nanos>(600ms - now, 0ms) / 100; });
  EXPECT_EQ(std::ranges::max(measured.latencies), 1ms);
}

TEST(Schedule, ASteadyModelStopsEarlyAndADriftingOneAtTheLimit) {
  EXPECT_LT(Spent(Measure({}, [](Nanos) { return 1ms; })), 2s);
  const Nanos drifting = Spent(Measure({}, [](Nanos now) { return 1ms + now / 1000; }));
  EXPECT_GT(drifting, 3s);
  EXPECT_LT(drifting, 4s);
}

TEST(Schedule, ASlowModelStillGetsAFewRuns) {
  const Measurement measured = Measure({}, [](Nanos) { return 10s; });
  EXPECT_EQ(measured.warmup_runs, 2);
  EXPECT_EQ(measured.latencies.size(), 5);
}

TEST(Schedule, TheTimeToChangeInputsCountsTowardsTheBudget) {
  Nanos elapsed{};
  const auto run = [&](const RunMany& /*batch*/) -> Result<Timings> {
    elapsed += 10ms;
    return Timings{.latencies = {1ms}, .wall_time = 10ms};
  };
  ASSERT_TRUE(FollowSchedule(1ms, {.warmup = 1, .time = 2s}, run, [](const Batch&) {}).ok());
  EXPECT_EQ(elapsed, 2s);
}

TEST(Schedule, FlagsOverrideIt) {
  const auto latency = [](Nanos now) { return now == 0ms ? 9ms : 1ms; };
  const Measurement counted = Measure({.warmup = 7, .runs = 1234}, latency);
  EXPECT_EQ(counted.warmup_runs, 7);
  EXPECT_EQ(counted.latencies.size(), 1234);
  EXPECT_EQ(Spent(Measure({.time = 7050ms}, latency)), 7050ms);
  EXPECT_EQ(Spent(Measure({.runs = 10, .time = 1s}, latency)), 10ms);
  // The first run is then the first of the two.
  EXPECT_THAT(Measure({.warmup = 0, .runs = 2}, latency).latencies, testing::ElementsAre(1ms));
}

}  // namespace
}  // namespace opmeter::agent
