// A recording's operators, its tail and its comparison, on traffic whose truth is known.
#include <gtest/gtest.h>

#include <cmath>

#include "analysis/compare/saved.h"
#include "core/profile/recorded.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

constexpr int kTiny = 100;
constexpr Nanos kCallCost = 4us;

// A model of one MatMul and a hundred tiny operators, in one process.
class Process {
 public:
  explicit Process(int number = 0) {
    recorded_.process = std::make_shared<RecordedProcess>();
    recorded_.process->start_unix_ns = number;
    recorded_.processes = {recorded_.process};
    recorded_.model = 2;
    recorded_.profiler_slows_calls = true;
    profile_.source = {.model = "m", .process = std::to_string(number)};
    profile_.operators.Add({"big", "MatMul"});
    for (int i = 0; i < kTiny; ++i) profile_.operators.Add({"tiny" + std::to_string(i), "Add"});
  }

  // Runs of the shape of this size, each of which takes `latency`.
  RecordedShape& Run(std::uint64_t size, std::uint64_t count, Nanos latency) {
    const std::string name = std::to_string(size);
    auto shape = std::ranges::find(recorded_.shapes, name, &RecordedShape::name);
    if (shape == recorded_.shapes.end()) {
      shape = recorded_.shapes.insert(shape, {.name = name,
                                              .example = name,
                                              .size_class = size,
                                              .group = size,
                                              .elements = static_cast<double>(size)});
    }
    const RecordedRuns runs{
        .timed = {{{latency, {latency + 1ns, count}}}, count, latency * count, latency, latency},
        .time = latency * count};
    shape->runs.Add(runs);
    recorded_.runs.Add(runs);
    return *shape;
  }

  // Each tiny operator takes 1 us, and the MatMul the rest.
  Process& Sample(std::uint64_t size, std::uint64_t count, Nanos matmul) {
    std::ranges::find(recorded_.shapes, size, &RecordedShape::group)->samples += count;
    SampleGroup& group = recorded_.groups[size];
    group.samples += count;
    for (const OpId id : profile_.operators.ids()) {
      const Nanos call = (id == OpId{0} ? matmul : 1us) + kCallCost;
      group.operators[id].Add({static_cast<double>(count), call * count, {}, call});
      group.time += (call + kCallCost) * count;
    }
    return *this;
  }

  void Pair(std::uint64_t size, std::uint64_t count, Nanos reference) {
    recorded_.groups[size].paired = count;
    recorded_.groups[size].paired_reference = reference * count;
  }
  void Gauge(Nanos time) { recorded_.gauge = time; }
  void Lengthen(std::uint64_t size, Nanos time) { recorded_.groups[size].time += time; }

  OperatorTally& TallyOf(std::uint64_t size, OpId id) {
    return recorded_.groups[size].operators[id];
  }

  Profile Finish() const {
    Profile profile = profile_;
    profile.aggregates = {.times = Table<OpId, OperatorTime>(profile.operators.size()),
                          .latency = recorded_.runs.latency};
    profile.recorded = std::make_shared<Recorded>(recorded_);
    return profile;
  }
  Summary Summarised() const { return *Summarise(Finish(), {}); }

 private:
  Profile profile_;
  Recorded recorded_;
};

const OperatorSummary& MatMulIn(const Summary& summary) {
  return *std::ranges::find(summary.operators, "big", &OperatorSummary::name);
}

bool Warns(const std::vector<Warning>& warnings, std::string_view code) {
  return std::ranges::count(warnings, code, &Warning::code) > 0;
}

std::string TailOf(const Process& process) {
  for (const Finding& finding : process.Summarised().findings) {
    if (finding.code.starts_with("tail_")) return finding.code;
  }
  return "";
}

TEST(Traffic, TheProfilersCostIsRemoved) {
  Process process;
  process.Run(1, 1000, 400us);
  const Summary summary = process.Sample(1, 10, 300us).Summarised();
  EXPECT_NEAR(MatMulIn(summary).share, 0.75, 0.001);
  EXPECT_EQ(MatMulIn(summary).raw, 304us);
  EXPECT_EQ(summary.whole, 400us);
  EXPECT_FALSE(Warns(summary.warnings, "few_samples"));
}

TEST(Traffic, SamplesAreHeldAgainstTheRunsAroundThem) {
  // The machine was quick while the samples were taken, and a quarter slower on the whole.
  Process process;
  process.Run(1, 1000, 500us);
  process.Sample(1, 10, 300us).Pair(1, 10, 400us);
  const Summary summary = process.Summarised();
  EXPECT_NEAR(MatMulIn(summary).share, 0.75, 0.001);
  EXPECT_EQ(summary.whole, 500us);
}

TEST(Traffic, GroupsCountByTheirTimeAndNotByTheirSamples) {
  Process process;
  process.Run(1, 1000, 110us);
  process.Run(64, 10, 10'100us);
  const Summary summary = process.Sample(1, 500, 10us).Sample(64, 1, 10'000us).Summarised();
  EXPECT_NEAR(MatMulIn(summary).share, 110.0 / 211, 0.001);
  EXPECT_TRUE(Warns(summary.warnings, "few_samples"));
}

TEST(Traffic, TimeInSizesThatWereNeverSampledIsWarnedOf) {
  Process process;
  process.Run(1, 1000, 110us);
  process.Run(64, 10, 10'100us);
  const Summary summary = process.Sample(1, 500, 10us).Summarised();
  EXPECT_NEAR(*summary.profiler->sampled_share, 110.0 / 211, 0.001);
  EXPECT_TRUE(Warns(summary.warnings, "unsampled_shapes"));
}

TEST(Traffic, OneDisturbedSampleOfTwoDoesNotDecideARow) {
  Process process;
  process.Run(1, 1000, 182us);
  const Summary summary = process.Sample(1, 1, 8100us).Sample(1, 1, 82us).Summarised();
  EXPECT_NEAR(MeanNanos(MatMulIn(summary).self) / 82us, 1, 0.01);
  EXPECT_TRUE(Warns(summary.warnings, "few_samples"));
}

TEST(Traffic, AnOperatorThatIsOftenSlowKeepsItsSpikesAndExplainsTheTail) {
  Process process;
  process.Run(1, 900, 400us);
  process.Run(1, 100, 4400us);
  OperatorTally& tally = process.Sample(1, 100, 300us).TallyOf(1, OpId{7});
  tally = {100, 90 * 5us, {}, 5us, 10, 10 * 4005us};
  const Summary summary = process.Summarised();
  EXPECT_EQ(summary.operators[0].name, "tiny6");
  EXPECT_NEAR(summary.operators[0].share, 0.5, 0.01);
  EXPECT_EQ(TailOf(process), "tail_operator");
}

TEST(Traffic, OperatorsThatSpikeTogetherShareTheSlowRunsTime) {
  Process process;
  process.Run(1, 970, 400us);
  process.Run(1, 30, 30'400us);
  process.Sample(1, 100, 300us).Lengthen(1, 3 * 30ms);
  for (const OpId id : {OpId{1}, OpId{2}, OpId{3}})
    process.TallyOf(1, id) = {100, 97 * 5us, {}, 5us, 3, 3 * 10'005us};
  const Summary summary = process.Summarised();
  EXPECT_NEAR(MeanNanos(MatMulIn(summary).self) / 300us, 1, 0.02);
  EXPECT_NEAR(MeanNanos(summary.operators[1].self) / 300us, 1, 0.02);
  EXPECT_LT(summary.unattributed_share, 0.01);
}

TEST(Traffic, SlowRunsThatNoSampleExplainsAreUnattributed) {
  Process process;
  process.Run(1, 970, 400us);
  process.Run(1, 30, 30'400us);
  const Summary summary = process.Sample(1, 10, 300us).Summarised();
  EXPECT_NEAR(MeanNanos(MatMulIn(summary).self) / 300us, 1, 0.02);
  EXPECT_NEAR(summary.unattributed_share, 900.0 / 1300, 0.01);
  EXPECT_TRUE(Warns(summary.warnings, "unexplained_slow_runs"));
}

TEST(Traffic, TheTailIsPutDownToItsCauseAndToNoneIfThereIsNone) {
  Process large;
  large.Run(1, 292, 1ms);
  large.Run(512, 8, 50ms);
  EXPECT_EQ(TailOf(large), "tail_large_inputs");

  Process overlapping;
  overlapping.Run(1, 280, 1ms);
  RecordedShape& shape = overlapping.Run(1, 20, 6ms);
  EXPECT_EQ(TailOf(overlapping), "");
  shape.overlapped = 20;
  shape.overlapped_time = 20 * 6ms;
  EXPECT_EQ(TailOf(overlapping), "tail_overlapping_callers");

  Process fresh;
  for (std::uint64_t size = 100; size < 110; ++size) {
    fresh.Run(size, 30, 1ms);
    fresh.Run(size, 1, 20ms).runs.latency.first = 20ms;
  }
  EXPECT_EQ(TailOf(fresh), "tail_new_shapes");
}

// Six processes a side, in turns. `fill` is given the side, and a speed that differs by up to 1%.
Comparison CompareTraffic(Metric metric, const std::function<void(int, double, Process&)>& fill) {
  Both<std::vector<Profile>> sides;
  for (int number = 0; number < 12; ++number) {
    Process process(number);
    fill(number % 2, 1 + 0.002 * (number * 7 % 5), process);
    sides[number % 2].push_back(process.Finish());
  }
  return CompareSaved(sides, std::nullopt, {.metric = metric, .threshold = 0.01})->at(0);
}

Nanos Scaled(double microseconds) { return Nanos(std::llround(microseconds * 1000)); }

TEST(Traffic, OperatorRowsAreOfLikeShapesAndAddUpToTheChange) {
  const Comparison result =
      CompareTraffic(Metric::kMedian, [](int side, double speed, Process& process) {
        for (const std::uint64_t size : {1, 8}) {
          const Nanos matmul =
              Scaled(100 * static_cast<double>(size) * speed * (side == 0 ? 1 : 2));
          process.Run(size, (size == 1) == (side == 0) ? 900 : 100, matmul + 100us);
          process.Sample(size, 10, matmul);
        }
      });
  // A hundred runs of each shape are alike.
  EXPECT_NEAR(result.ratio.estimate, 1000.0 / 550, 0.02);
  EXPECT_EQ(result.groups[0].label, "big");
  EXPECT_NEAR(MeanNanos(result.groups[0].delta()) / (result.whole[1] - result.whole[0]), 1, 0.01);
  EXPECT_NEAR(MeanNanos(result.whole[1]) / result.whole[0], result.ratio.estimate, 1e-3);
  EXPECT_FALSE(Warns(result.warnings, "not_interleaved"));
}

TEST(Traffic, APercentileIsJudgedOverAllLikeShapesTogether) {
  const Comparison result =
      CompareTraffic(Metric::kP99, [](int side, double speed, Process& process) {
        for (std::uint64_t size = 1; size <= 10; ++size) {
          process.Run(size, 47, Scaled(1000 * speed));
          process.Run(size, 3, Scaled(1000 * speed * (side == 0 ? 1 : 25)));
        }
      });
  EXPECT_EQ(result.verdict, Verdict::kSlower);
  EXPECT_NEAR(result.ratio.estimate, 25, 0.2);
}

TEST(Traffic, ATailOfNewShapesGivesItsRatioAndNoVerdict) {
  const Comparison result =
      CompareTraffic(Metric::kP99, [](int side, double speed, Process& process) {
        process.Run(1, 292, Scaled(1000 * speed));
        if (side == 1) process.Run(512, 8, 25ms);
      });
  EXPECT_EQ(result.verdict, Verdict::kInconclusive);
  EXPECT_NEAR(result.ratio.estimate, 25, 0.3);
  EXPECT_TRUE(Warns(result.warnings, "unlike_tail"));
}

TEST(Traffic, ASlowdownOfRareHugeRunsIsSeenWhateverTheirExactShapes) {
  for (const bool shapes_differ : {false, true}) {
    std::uint64_t size = 20'000;
    const Comparison result = CompareTraffic(Metric::kMedian, [&](int side, double speed,
                                                                  Process& process) {
      process.Run(1, 1000, Scaled(100 * speed));
      process.Run(shapes_differ ? ++size : size, 2, Scaled(25'000 * speed * (side == 0 ? 1 : 4)))
          .size_class = 99;
    });
    EXPECT_EQ(result.verdict, Verdict::kSlower);
    EXPECT_NEAR(result.ratio.estimate, 2, 0.05);
    EXPECT_FALSE(Warns(result.warnings, "shape_mix_changed"));
  }
}

TEST(Traffic, OneStalledRunOfARareShapeIsNoSlowdown) {
  int number = 0;
  const Comparison result =
      CompareTraffic(Metric::kMedian, [&](int side, double speed, Process& process) {
        process.Run(1, 1000, Scaled(100 * speed));
        if (number++ < 2) process.Run(512, 1, side == 0 ? 200ms : 800ms);
      });
  EXPECT_NE(result.verdict, Verdict::kSlower);
}

TEST(Traffic, AMachineThatChangesSpeedNeitherHidesNorFakesASlowdown) {
  for (const double slowdown : {1.0, 1.1}) {
    int number = 0;
    const Comparison result =
        CompareTraffic(Metric::kMedian, [&](int side, double speed, Process& process) {
          const double busy = 1 + 0.1 * (number++ % 3) + 0.1 * side;
          const Nanos latency = Scaled(500 * speed * busy * busy * (side == 0 ? 1 : slowdown));
          process.Run(1, 1000, latency);
          process.Sample(1, 10, latency - 100us).Gauge(Scaled(5 * busy));
        });
    EXPECT_NEAR(result.ratio.low.value_or(0), slowdown, 0.01);
    EXPECT_NEAR(result.ratio.high.value_or(0), slowdown, 0.01);
    EXPECT_NEAR(MeanNanos(result.whole[1]) / result.whole[0], slowdown, 0.01);
    EXPECT_TRUE(Warns(result.warnings, "machine_speed_differed"));
  }
}

TEST(Traffic, AGaugeThatChangesOnlyWithTheSideExplainsNothingAway) {
  const Comparison result =
      CompareTraffic(Metric::kMedian, [](int side, double speed, Process& process) {
        static int number = 0;
        process.Run(1, 1000, Scaled(500 * speed * (side == 0 ? 1 : 1.2)));
        process.Gauge(Scaled(5 * (speed + 0.001 * (number++ % 3)) * (side == 0 ? 1 : 1.2)));
      });
  EXPECT_NEAR(result.ratio.estimate, 1.2, 0.01);
  EXPECT_TRUE(Warns(result.warnings, "machine_speed_differed"));
}

TEST(Traffic, OtherSizesInOneClassAreNoSlowdown) {
  const Comparison result =
      CompareTraffic(Metric::kMedian, [](int side, double speed, Process& process) {
        for (const std::uint64_t size : {1000, 2000, 4000}) {
          const double elements = static_cast<double>(size) * (side == 0 ? 1 : 1.15);
          RecordedShape& shape = process.Run(size, 100, Scaled(elements * speed));
          shape.is_class = true;
          shape.elements = elements;
        }
      });
  EXPECT_NEAR(result.ratio.estimate, 1, 0.005);
}

}  // namespace
}  // namespace opmeter
