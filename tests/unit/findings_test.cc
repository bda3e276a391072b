// Each finding beside the nearest case that must not raise it. Times are microseconds.

#include "analysis/findings/findings.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/profile/recorded.h"
#include "core/profile/timeline.h"
#include "profiles.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Micros = std::chrono::microseconds;

struct TimedCall {
  std::string type;
  int time = 0;
  std::string backend = "CPU";
  int copies = 1;
};

// One run for each pace, which stretches its operators; `gap` is in no operator.
Profile Traced(const std::vector<TimedCall>& steps, const std::vector<double>& paces = {1, 1},
               const std::vector<int>& shapes = {}, int gap = 0) {
  Profile profile{test::SourceOf("onnxruntime")};
  profile.source.model = "m.onnx";
  const TrackId track = profile.tracks.Add({});
  for (int i = 0; i < 9; ++i) profile.shapes.Add(std::to_string(i));
  std::vector<int> times;
  for (const TimedCall& step : steps) {
    for (int i = 0; i < step.copies; ++i) {
      const bool is_added = step.type.starts_with("Memcpy") || step.type.starts_with("Reorder");
      profile.operators.Add({.name = step.type + std::to_string(i),
                             .type = step.type,
                             .backend = step.backend,
                             .queues_only = step.backend == "CUDA",
                             .link = is_added ? Link::kInserted : Link::kUnknown});
      times.push_back(step.time);
    }
  }
  Nanos now{};
  for (std::size_t run = 0; run < paces.size(); ++run) {
    const Nanos start = now;
    for (const OpId op : profile.operators.ids()) {
      const auto time = std::chrono::round<Nanos>(paces[run] * Micros(times[std::size_t(op)]));
      profile.spans.Add({.start = now,
                         .duration = time,
                         .op = op,
                         .track = track,
                         .shape = ShapeId(shapes.empty() ? 0 : shapes[run])});
      now += time;
    }
    now += Micros(gap);
    profile.runs.Add({start, now - start, track});
    now += 1us;
  }
  ArrangeTimeline(profile);
  return profile;
}

// With a profiler that costs nothing.
Profile Measured(const std::vector<TimedCall>& steps, int threads = 1,
                 Conditions conditions = {4}) {
  Profile profile = Traced(steps);
  const Nanos run = *profile.runs.front().duration;
  conditions.wall = 1s;
  profile.source.settings = {{"backend", "cpu"}, {"threads", std::to_string(threads)}};
  profile.source.threads = threads;
  profile.measurement = {.first_run = run,
                         .latencies = std::vector(30, run),
                         .reference_latencies = {run, run},
                         .conditions = conditions};
  return profile;
}

std::vector<Finding> FindingsOf(const Profile& profile) { return Summarise(profile, {})->findings; }

std::string CodesOf(const std::vector<Finding>& findings) {
  std::string codes;
  for (const Finding& one : findings) codes += (codes.empty() ? "" : " ") + one.code;
  return codes;
}

std::string Found(const Profile& profile) { return CodesOf(FindingsOf(profile)); }

Finding Only(const Profile& profile, const std::string& code) {
  const std::vector<Finding> all = FindingsOf(profile);
  EXPECT_EQ(CodesOf(all), code);
  return all.empty() ? Finding() : all[0];
}

std::string Line(const Finding& finding) {
  return fmt::format("{}", fmt::join(finding.command, " "));
}

TEST(Findings, AreRankedByTheTimeAtStakeWithTheUnknownLast) {
  EXPECT_EQ(Found(Traced({{"Conv", 5000}, {"ReorderInput", 1000}, {"QuantizeLinear", 3000}},
                         {9, 1, 1, 1}, {}, 0)),
            "quantise_conversions layout_conversions slow_first_run");
  EXPECT_EQ(Found(Traced({{"Conv", 5000}, {"ReorderInput", 3000}, {"QuantizeLinear", 1000}})),
            "layout_conversions quantise_conversions");
}

TEST(Findings, Fallback) {
  Profile profile = Measured({{"Conv", 700, "QNN"}, {"Erf", 200}, {"Sin", 100}});
  profile.source.settings[0].value = "qnn";
  profile.source.flags = {{"dim", "n=2"}, {"backend", "qnn"}, {"backend-option", "a=b"}};
  const Finding finding = Only(profile, "fallback");
  EXPECT_EQ(finding.message, "QNN left 2 operators to the CPU: Erf and Sin");
  EXPECT_EQ(finding.at_stake, 300us);
  EXPECT_THAT(finding.operators, ElementsAre(1, 2));
  EXPECT_EQ(
      Line(finding),
      "opmeter compare m.onnx --dim n=2 --a-backend qnn --a-backend-option a=b --b-backend cpu");
  EXPECT_EQ(Found(Traced({{"Conv", 7000, "QNN"}, {"Shape", 100}})), "");
  EXPECT_EQ(Found(Traced({{"Conv", 700}, {"Erf", 200}})), "");
  EXPECT_EQ(Found(Traced({{"Conv", 700, "XNNPACK"}, {"AllocateTensors", 200}})), "");
}

TEST(Findings, CopiesHaveNoStakeWhereTheyHoldTheWaitForTheDevice) {
  EXPECT_EQ(
      Only(Traced({{"Conv", 700, "QNN"}, {"MemcpyToHost", 300, "QNN"}}), "backend_copies").at_stake,
      300us);
  EXPECT_EQ(Found(Traced({{"Conv", 7000, "QNN"}, {"MemcpyToHost", 30, "QNN"}})), "");
  EXPECT_EQ(Found(Traced({{"Conv", 70, "CUDA"}, {"MemcpyToHost", 3000, "CUDA"}})), "");
  const Finding unsure =
      Only(Traced({{"Conv", 70, "CUDA"}, {"MemcpyToHost", 3000, "CUDA"}, {"Erf", 20}}),
           "backend_copies");
  EXPECT_EQ(unsure.at_stake, std::nullopt);
  EXPECT_THAT(unsure.message, HasSubstr("does not support Erf"));
}

TEST(Findings, QuantisingIsNotQuantisedWork) {
  EXPECT_THAT(
      Only(Traced({{"DynamicQuantizeLinear", 200}, {"MatMulInteger", 800}}), "quantise_conversions")
          .next_step,
      HasSubstr("Static"));
  EXPECT_THAT(
      Only(Traced({{"QuantizeLinear", 200}, {"Conv", 800}}), "quantise_conversions").message,
      HasSubstr("20% of a run, in QuantizeLinear"));
  EXPECT_EQ(Found(Traced({{"DynamicQuantizeMatMul", 800}, {"QuantizeLinear", 20}})), "");
}

TEST(Findings, ReordersAreNotCalledWaste) {
  const Finding finding = Only(
      Measured({{"Conv", 700}, {"ReorderOutput", 150}, {"HardSwish", 150}}), "layout_conversions");
  EXPECT_THAT(finding.message,
              HasSubstr("15% of a run, for operators that run outside it: HardSwish"));
  EXPECT_THAT(finding.next_step, HasSubstr("slower without it"));
  EXPECT_EQ(Line(finding), "opmeter compare m.onnx --b-opt-level extended");
  EXPECT_EQ(Found(Traced({{"Conv", 7000}, {"ReorderOutput", 150}})), "");
  EXPECT_THAT(Only(Traced({{"Conv", 700}, {"Transpose", 300}}), "layout_conversions").message,
              HasSubstr("30% of a run, in Transpose"));
  EXPECT_EQ(Found(Traced({{"ConvTranspose", 700}, {"Conv", 300}})), "");
}

TEST(Findings, TinyOperatorsMustBeManyAndCostly) {
  EXPECT_EQ(Only(Measured({{"Conv", 700}, {"Add", 3, "CPU", 100}}), "tiny_operators").message,
            "100 calls of under 5 µs take 30% of a run, in Add");
  EXPECT_EQ(Found(Measured({{"Conv", 70000}, {"Add", 3, "CPU", 100}})), "");
  EXPECT_EQ(Found(Measured({{"Add", 3, "CPU", 10}})), "");
  EXPECT_EQ(Found(Traced({{"Add", 3, "CUDA", 100}})), "");
}

TEST(Findings, OptimisationThatWasTurnedDownComesFirst) {
  Profile profile = Measured({{"Add", 3, "CPU", 100}});
  profile.source.settings.push_back({"opt-level", "disable"});
  EXPECT_EQ(Found(profile), "optimisation_off tiny_operators");
  EXPECT_EQ(Line(FindingsOf(profile)[0]), "opmeter compare m.onnx --b-opt-level all");
  profile.source.settings.back().value = "extended";
  EXPECT_EQ(Found(profile), "tiny_operators");

  profile = Measured({{"CONV_2D", 1000}});
  profile.source.traits = &TraitsOf("tflite");
  profile.source.settings.push_back({"xnnpack", "off"});
  EXPECT_EQ(Line(Only(profile, "optimisation_off")), "opmeter compare m.onnx --b-xnnpack on");
}

std::vector<Finding> UnderRoof(double roof_share, Bound bound, Conditions conditions = {4}) {
  const Profile profile = Measured({{"Conv", 600}, {"MatMul", 400}}, 1, conditions);
  Summary summary = *Summarise(profile, {});
  const auto headroom = std::chrono::round<Nanos>((1 - roof_share) * 600us);
  summary.operators[0].cost = {.standing = Standing{bound, roof_share, headroom}};
  AddFindings(profile, summary);
  return summary.findings;
}

TEST(Findings, AHeavyOperatorFarUnderTheRoof) {
  const std::vector<Finding> found = UnderRoof(0.1, Bound::kCompute);
  ASSERT_EQ(CodesOf(found), "under_roof");
  EXPECT_EQ(found[0].at_stake, 540us);
  EXPECT_THAT(found[0].message, HasSubstr("Conv0 runs at 10%"));
  EXPECT_THAT(UnderRoof(0.5, Bound::kCompute), IsEmpty());
  EXPECT_THAT(UnderRoof(0.1, Bound::kDispatch), IsEmpty());
  EXPECT_EQ(CodesOf(UnderRoof(0.1, Bound::kCompute, {.usable_cores = 4, .queued = 500ms})),
            "noisy_machine");
}

Profile Scaled(Nanos softmax_on_one) {
  Profile profile = Measured({{"MatMul", 600}, {"Softmax", 400}}, 4);
  profile.operators.front().on_one_thread = 2200us;
  profile.operators.back().on_one_thread = softmax_on_one;
  profile.measurement->on_one_thread = 2200us + softmax_on_one;
  return profile;
}

TEST(Findings, OperatorsThatDoNotScale) {
  const Finding finding = Only(Scaled(400us), "poor_scaling");
  EXPECT_THAT(finding.message,
              HasSubstr("4 threads than on one: Softmax; the whole model is 2.60"));
  EXPECT_EQ(finding.at_stake, 300us);
  EXPECT_THAT(finding.next_step, Not(HasSubstr("One thread may do")));
  EXPECT_EQ(Found(Scaled(1200us)), "");
}

TEST(Findings, WhatTheMachineGaveHasOneCause) {
  const auto with = [](int threads, const Conditions& conditions) {
    return Measured({{"Conv", 1000}}, threads, conditions);
  };
  const Finding crowded = Only(with(8, {.usable_cores = 2, .queued = 6s}), "too_many_threads");
  EXPECT_EQ(Line(crowded), "opmeter compare m.onnx --b-threads 2");
  EXPECT_EQ(crowded.at_stake, 750us);
  EXPECT_EQ(Found(with(2, {.usable_cores = 2, .queued = 20ms})), "");

  const Finding throttled = Only(with(4, {4, 1.5, {}, 600ms, 2400ms}), "throttled");
  EXPECT_EQ(Line(throttled), "opmeter compare m.onnx --b-threads 1");
  EXPECT_THAT(Only(with(1, {4, 0.5, {}, 500ms, 500ms}), "throttled").command, IsEmpty());
  EXPECT_EQ(Found(with(1, {4, 1.5})), "");

  EXPECT_THAT(Only(with(2, {.usable_cores = 2, .queued = 600ms}), "noisy_machine").message,
              HasSubstr("Other programs kept the model off its cores for 30%"));
  EXPECT_THAT(Only(with(2, {.usable_cores = 2, .stolen = 600ms}), "noisy_machine").message,
              HasSubstr("virtual machines"));
}

TEST(Findings, RunsThatDifferAreNoiseOnlyIfTheirWorkIsTheSame) {
  std::vector<double> paces;
  std::vector<int> shapes;
  for (int i = 0; i < 60; ++i) {
    paces.push_back(i % 4 == 3 ? 2 : 1);
    shapes.push_back(i % 4 == 3 ? 1 : 0);
  }
  EXPECT_EQ(Found(Traced({{"Conv", 1000}}, paces)), "noisy_machine");
  EXPECT_EQ(Found(Traced({{"Conv", 1000}}, paces, shapes)), "");
}

TEST(Findings, AFirstRunIsSlowOnlyBesideItsLike) {
  EXPECT_EQ(Only(Traced({{"Conv", 1000}}, {12, 1, 1, 1}), "slow_first_run").message,
            "The first run took 12 times as long as later ones");
  EXPECT_EQ(Found(Traced({{"Conv", 1000}}, {12, 1, 1, 1}, {1, 0, 0, 0})), "");
  EXPECT_EQ(Found(Traced({{"Conv", 10000}}, {1.5, 1, 1, 1})), "");
  EXPECT_EQ(Found(Traced({{"Conv", 20}}, {12, 1, 1, 1})), "");
}

TEST(Findings, SpikesOnNewShapesAreNotLargerShapes) {
  const std::vector shapes = {0, 0, 1, 1, 1, 1, 2, 2, 2, 2};
  const auto with = [&](const std::vector<double>& paces) {
    return Traced({{"Conv", 1000}}, paces, shapes);
  };
  const Finding finding = Only(with({1, 1, 5, 2, 2, 2, 9, 3, 3, 3}), "shape_spikes");
  EXPECT_THAT(finding.message, HasSubstr("2 of 2 new input shapes, the first run took up to 3.0"));
  EXPECT_NEAR(static_cast<double>(finding.at_stake->count()), 1e6, 2);
  EXPECT_EQ(Found(with({1, 1, 5, 5, 5, 5, 9, 9, 9, 9})), "");
  EXPECT_EQ(Found(with({1, 1, 5, 2, 2, 2, 3, 3, 3, 3})), "");
}

TEST(Findings, AnOpaqueDelegate) {
  Profile profile = Traced({{"TfLiteGpuDelegateV2", 1000, "GPU"}, {"ADD", 900, "GPU"}});
  profile.source.traits = &TraitsOf("tflite");
  EXPECT_THAT(Only(profile, "opaque_delegate").message, HasSubstr("GPU runs a part"));
  profile.operators.back().parent = OpId{0};
  EXPECT_EQ(Found(profile), "");
}

TEST(Findings, AnIdleDeviceIsNotWaitedFor) {
  const Profile profile = Traced({{"Conv", 600}}, {1, 1}, {}, 400);
  Summary summary = *Summarise(profile, {});
  for (const auto& [device, words] : {std::pair(50us, "is idle"), std::pair(900us, "the wait")}) {
    summary.device = device;
    AddFindings(profile, summary);
    EXPECT_THAT(summary.findings.at(0).message, HasSubstr(words));
  }
}

TEST(Findings, UnattributedTime) {
  EXPECT_EQ(Only(Traced({{"Conv", 600}}, {1, 1}, {}, 400), "unattributed_time").at_stake, 400us);
  EXPECT_THAT(Only(Traced({{"Conv", 60, "CUDA"}}, {1, 1}, {}, 400), "unattributed_time").message,
              HasSubstr("wait for the device"));
  EXPECT_EQ(Found(Traced({{"Conv", 600}}, {1, 1}, {}, 40)), "");
}

struct Served {
  std::string host;
  int start = 0;
  bool inherited = false;
};

// Each lives for ten ticks, with two threads and two cores.
Profile Server(const std::vector<Served>& workers, std::optional<double> quota = {}) {
  Recorded recorded{.threads = 2};
  for (const Served& one : workers) {
    const std::int64_t pid = std::ssize(recorded.processes);
    recorded.processes.push_back(
        std::make_shared<RecordedProcess>(RecordedProcess{.host = one.host,
                                                          .usable_cores = 2,
                                                          .core_quota = quota,
                                                          .pid = pid,
                                                          .start_unix_ns = one.start,
                                                          .latest_unix_ns = one.start + 10}));
    recorded.sessions.push_back({.runs = 1, .pid = pid, .inherited = one.inherited});
  }
  return {.aggregates = Aggregates(), .recorded = std::make_shared<Recorded>(recorded)};
}

TEST(Findings, WorkersCrowdOnlyOneHostAtOneTime) {
  EXPECT_THAT(Only(Server({{"a", 0}, {"a", 5}, {"a", 30}}), "too_many_threads").message,
              HasSubstr("2 processes of 2 threads each share 2 cores"));
  EXPECT_EQ(Found(Server({{"a", 0}, {"a", 20}})), "");
  EXPECT_EQ(Found(Server({{"a", 0}, {"b", 5}})), "");
  EXPECT_EQ(Found(Server({{"a", 0, true}, {"a", 5, true}})), "session_before_fork");
  EXPECT_EQ(Found(Server({{"a"}}, 0.5)), "throttled");
  EXPECT_EQ(Found(Server({{"a"}}, 4)), "");
}

TEST(Findings, ARecordingsShapesHaveFirstRunsOfTheirOwn) {
  const auto with = [](Nanos first_of_all, int spike) {
    Recorded recorded{.runs = {.sampled = 30, .latency = {.first = first_of_all}}};
    const auto add = [&](std::optional<Nanos> first, Nanos median) {
      recorded.shapes.emplace_back(
          "", RecordedRuns{.timed = {.count = 10}, .latency = {.first = first, .median = median}});
    };
    add(std::nullopt, 10ms);
    add(spike * 1ms, 1ms);
    add(spike * 2ms, 2ms);
    return Found({.aggregates = Aggregates(), .recorded = std::make_shared<Recorded>(recorded)});
  };
  EXPECT_EQ(with(11ms, 1), "");
  EXPECT_EQ(with(11ms, 3), "shape_spikes");
  EXPECT_EQ(with(50ms, 1), "slow_first_run");
}

// Each run is stalled in another of six equal operators.
Profile Stalled(int stall) {
  Profile profile = Measured({{"QuantizeLinear", 1000, "CPU", 6}});
  const Profile runs = Traced({{"QuantizeLinear", 1000, "CPU", 6}}, std::vector(8, 1.0), {}, stall);
  profile.runs = runs.runs;
  profile.spans = runs.spans;
  for (Span& span : profile.spans) {
    const auto stalled = static_cast<OpId>(static_cast<std::size_t>(span.run) % 6);
    if (span.op == stalled) span.duration += Micros(stall);
    if (span.op > stalled) span.start += Micros(stall);
  }
  profile.measurement->latencies = std::vector(30, *profile.runs.front().duration);
  profile.measurement->reference_latencies = profile.measurement->latencies;
  return profile;
}

TEST(Findings, NoneIsDrawnFromADisturbedProfile) {
  EXPECT_EQ(Found(Stalled(100)), "quantise_conversions");
  const Summary summary = *Summarise(Stalled(3000), {});
  EXPECT_TRUE(summary.Warns("disturbed_profile"));
  EXPECT_THAT(summary.findings, IsEmpty());
  EXPECT_THAT(summary.operators, testing::Each(testing::Field(&OperatorSummary::self, 1000us)));
  EXPECT_EQ(summary.unattributed, 3000us);
}

}  // namespace
}  // namespace opmeter
