#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "formats/tflite/events.h"
#include "profiles.h"

namespace opmeter::test {
namespace {

using std::chrono::microseconds;

// Operators that take these times under the profiler, one after another.
Profile Profiled(const std::vector<int>& durations, int latency, int reference) {
  std::vector<std::string> events;
  int now = 1;
  for (const int duration : durations) {
    events.push_back(NodeEvent(fmt::format("op{}", events.size()), "Sin", now, duration));
    now += duration + 2;
  }
  events.push_back(RunEvent(0, now));
  Profile profile = *Parse(FileOf(events));
  profile.measurement = {.latencies = {microseconds(latency)},
                         .reference_latencies = {microseconds(reference)},
                         .calibration = {microseconds(10), microseconds(1), microseconds(5)}};
  return profile;
}

std::vector<int> SelfTimesOf(const Profile& profile) {
  std::vector<int> times;
  const Summary summary = *Summarise(profile, {});
  times.reserve(summary.operators.size());
  for (const OperatorSummary& op : summary.operators) {
    times.push_back(static_cast<int>(std::chrono::round<microseconds>(op.self).count()));
  }
  return times;
}

TEST(Correction, FindsTheCostPerCall) {
  const Profile profile = Profiled({506, 106, 9, 7}, 614, 614);
  EXPECT_THAT(SelfTimesOf(profile), testing::ElementsAre(500, 100, 3, 1));
  const Summary summary = *Summarise(profile, {});
  EXPECT_EQ(summary.profiler->removed_per_call, microseconds(6));
  EXPECT_EQ(summary.operators[0].raw, microseconds(506));
}

TEST(Correction, SlowerWorkIsNotTakenFromTheSmallOperators) {
  const std::vector<int> times = SelfTimesOf(Profiled({12016, 1216, 136}, 11110, 11110));
  EXPECT_THAT(times, testing::ElementsAre(10000, 1000, 100));
}

TEST(Correction, TheFirstOperatorIsNotChargedForAColdProfiler) {
  Profile profile = Profiled({12, 8, 8}, 16, 16);
  profile.measurement->calibration.first_op_extra = microseconds(4);
  EXPECT_THAT(SelfTimesOf(profile), testing::ElementsAre(2, 2, 2));
  EXPECT_THAT(Codes(Summarise(profile, {})->warnings), testing::ElementsAre("short_operators"));
}

TEST(Correction, DoesNotFollowAReplay) {
  Profile profile = Profiled({506, 106}, 305, 610);
  profile.warnings.push_back({"graph_capture", ""});
  EXPECT_THAT(SelfTimesOf(profile), testing::ElementsAre(500, 100));
  const Summary summary = *Summarise(profile, {});
  EXPECT_EQ(summary.whole, microseconds(610));
  EXPECT_EQ(summary.latency.mean, microseconds(305));
  EXPECT_THAT(Codes(summary.warnings), testing::ElementsAre("graph_capture"));
}

TEST(Correction, FollowsTheTimedProcess) {
  EXPECT_THAT(SelfTimesOf(Profiled({506, 106}, 1220, 610)), testing::ElementsAre(1000, 200));
}

TEST(Correction, TimeThatNoOperatorHadStaysUnattributed) {
  const Summary summary = *Summarise(Profiled({12, 12}, 5000, 5000), {});
  EXPECT_NEAR(summary.unattributed->count(), 4'980'000, 10);
}

TEST(Correction, AContainerIsNotChargedForProfilingItsChildren) {
  std::vector<std::string> events = {NodeEvent("if", "If", 1, 1008), RunEvent(0, 1010)};
  for (int i = 0; i < 100; ++i)
    events.push_back(NodeEvent(std::to_string(i), "Sin", 5 + 10 * i, 6));
  Profile profile = *Parse(FileOf(events));
  profile.measurement = Profiled({1}, 214, 214).measurement;
  const Summary summary = *Summarise(profile, {});
  EXPECT_EQ(summary.operators[0].name, "if");
  EXPECT_NEAR(summary.operators[0].self.count(), 4'000, 10);
  EXPECT_NEAR(summary.operators[0].total.count(), 204'000, 10);
}

TEST(CorrectionProperty, TimesAndTheRestEqualTheLatencyAndKeepTheirOrder) {
  EXPECT_TRUE(rc::check([] {
    const auto time = rc::gen::inRange(1, 5000);
    const auto durations =
        *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 200)));
    const Summary summary = *Summarise(Profiled(durations, *time, *time), {});
    Nanos sum = *summary.unattributed;
    for (const OperatorSummary& op : summary.operators) {
      RC_ASSERT(op.self.count() >= 0);
      RC_ASSERT(op.self == summary.operators[0].self || *op.raw <= *summary.operators[0].raw);
      sum += op.self;
    }
    RC_ASSERT(sum.count() == summary.latency.mean->count());
  }));
}

// An IF that the profiler made ten times as long, around 100 calls that each read as 0.
TEST(Correction, WhatXnnpackRoundsAwayDoesNotGoToTheBranchAroundIt) {
  using namespace std::chrono_literals;
  TracedRun run{1000us,
                {{"IF", EventType::kOperator, {}, 1000us},
                 {"Invoke", EventType::kDefault, 1us, 900us, 0, 1}}};
  for (int i = 0; i < 100; ++i)
    run.events.push_back({"TanH (NC)", EventType::kDelegateProfiledOperator, {}, {}, i, 1});
  Profile profile = *tflite::ProfileOfEvents({run});
  profile.measurement = {.latencies = {60us}, .reference_latencies = {60us}};
  const Summary summary = *Summarise(profile, {});
  EXPECT_NEAR(summary.unattributed.value_or(0us) / 1.0us, 50, 0.01);
  EXPECT_EQ(summary.fallback.value_or(Fallback{.operators = {.operators = 1}}).operators.operators,
            0);
  EXPECT_EQ(summary.warnings.at(0).code, "short_operators");
}

}  // namespace
}  // namespace opmeter::test
