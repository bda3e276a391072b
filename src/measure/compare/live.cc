#include "measure/compare/live.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "analysis/compare/explain.h"
#include "analysis/compare/quantisation.h"
#include "analysis/memory.h"
#include "core/profile/statistics.h"
#include "measure/compare/layer_errors.h"
#include "measure/compare/profiles.h"
#include "measure/compare/turns.h"
#include "measure/generation/phases.h"
#include "measure/generation/text.h"
#include "measure/machine.h"
#include "measure/memory.h"
#include "runtimes/model_file.h"

namespace opmeter {
namespace {

Nanos MedianOf(const std::vector<Measurement>& workers, auto figure) {
  std::vector<Nanos> values(workers.size());
  std::ranges::transform(workers, values.begin(),
                         [&](const Measurement& one) { return Nanos(std::invoke(figure, one)); });
  return Median(values);
}

// Two figures with the ratio that the turns gave, at the level of those that were measured apart.
Both<Nanos> WithRatio(Nanos a, Nanos b, double ratio) {
  const MeanNanos level(std::sqrt(static_cast<double>(a.count()) * static_cast<double>(b.count())));
  return {std::chrono::round<Nanos>(level / std::sqrt(ratio)),
          std::chrono::round<Nanos>(level * std::sqrt(ratio))};
}

Both<Nanos> JudgedLatencies(const Race& race, Metric metric, bool has_one_sample) {
  std::vector<double> ratios;
  Both<std::vector<Nanos>> in_turns;
  for (const PairedRuns& pair : race.pairs) {
    ratios.push_back(LogRatio(metric, pair));
    in_turns[0].push_back(ValueOf(metric, pair.a));
    in_turns[1].push_back(ValueOf(metric, pair.b));
  }
  // Short turns run slow on both sides, so their ratio holds and their level does not.
  const auto level = [&](std::size_t side) {
    if (metric != Metric::kMedian || !has_one_sample) return Median(in_turns[side]);
    return MedianOf(race.alone[side], [](const Measurement& one) { return Median(one.latencies); });
  };
  return WithRatio(level(0), level(1), RatioOf(Centre(ratios)).estimate);
}

SideFacts FactsOf(const Contender& side, const std::vector<Measurement>& workers,
                  std::vector<Warning>& warnings) {
  Profile described;
  DescribeSource(*side.setup, side.loaded, side.samples[side.typical], described);
  DescribeWorkload(*side.workload, described);
  warnings = std::move(described.warnings);
  return {.source = std::move(described.source),
          .processes = workers.size(),
          .load = MedianOf(workers, &Measurement::load),
          .first_run = MedianOf(workers, &Measurement::first_run),
          .cpu_per_run = MedianOf(workers, &Measurement::cpu_per_run),
          .peak_memory_bytes = MedianOf(workers, &Measurement::peak_memory_bytes).count()};
}

Profile AsRunWould(Profile profile, const Contender& side,
                   const std::vector<Measurement>& workers) {
  Measurement measurement = workers.front();
  for (const Measurement& other : std::span(workers).subspan(1))
    measurement.latencies.insert(measurement.latencies.end(), other.latencies.begin(),
                                 other.latencies.end());
  if (profile.measurement) {
    measurement.reference_latencies = profile.measurement->reference_latencies;
    measurement.calibration = profile.measurement->calibration;
    measurement.cases = profile.measurement->cases;
    // The workers were timed alone on one sample, which need not be the one that was profiled.
    if (side.samples.size() > 1) measurement.latencies = measurement.reference_latencies;
  }
  if (measurement.is_mix()) {
    for (const std::size_t place : side.workload->Cycle())
      measurement.latencies.push_back(side.latencies[place]);
  }
  profile.measurement = std::move(measurement);
  return profile;
}

// The runtimes' defaults differ: one takes a single thread, and another takes every core. One
// thread each is also the race that other work on the machine affects least.
Result<Both<SessionConfig>> WithEqualThreads(Both<SessionConfig> configs) {
  const std::optional<int> first = configs[0].options.Count(kThreads);
  const std::optional<int> second = configs[1].options.Count(kThreads);
  if (configs[0].model == configs[1].model || (first && second)) return configs;
  OPMETER_ASSIGN(const Model a, ReadModelFile(configs[0].model).WithContext("A"));
  OPMETER_ASSIGN(const Model b, ReadModelFile(configs[1].model).WithContext("B"));
  if (a.runtime == b.runtime) return configs;
  for (SessionConfig& config : configs)
    config.options.Set(kThreads, first.value_or(second.value_or(1)));
  return configs;
}

Nanos LeastTimeToCompare(const Both<const Contender*>& sides, const LiveRequest& request,
                         Nanos budget) {
  const RaceRequest least_race = {request.metric, request.callers, budget / 2};
  return std::max(LeastTimeToProfile(sides, request.metric, budget / 3), budget / 3) +
         std::max(LeastTimeToRace(sides, least_race), least_race.budget);
}

void AddLayerErrors(const Both<const Contender*>& sides,
                    const Both<std::vector<Observed>>& processes, Comparison& comparison) {
  constexpr std::size_t kMostSamples = 32;
  const std::size_t count = sides[0]->samples.size();
  const std::size_t used = std::min(count, kMostSamples);
  std::vector<Both<std::vector<Tensor>>> samples;
  for (std::size_t i = 0; i < used; ++i) {
    const std::size_t place = i * count / used;
    samples.push_back({sides[0]->samples[place].tensors, sides[1]->samples[place].tensors});
  }
  Result<std::vector<LayerError>> errors =
      sides[1]->shares_inputs
          ? MeasureLayers({sides[0]->setup, sides[1]->setup}, samples, {processes[0], processes[1]})
          : BadInput("the two models take different inputs");
  if (errors.ok()) {
    // The groups' times are scaled to the whole that was timed, and the layers' must agree.
    for (const std::size_t side : {0, 1}) {
      std::vector<Nanos> wholes;
      for (const Observed& process : processes[side]) wholes.push_back(process.summary.whole);
      const Nanos profiled = wholes.empty() ? Nanos(0) : Median(wholes);
      if (profiled <= Nanos(0)) continue;
      const double scale = MeanNanos(comparison.whole[side]) / profiled;
      for (LayerError& layer : *errors)
        layer.times[side] = std::chrono::round<Nanos>(layer.times[side] * scale);
    }
    comparison.layer_errors = *std::move(errors);
  } else {
    comparison.warnings.push_back(
        {"no_layer_errors", fmt::format("--layers: {}", errors.status().message())});
  }
}

std::optional<Both<MemoryProfile>> WeighSides(const Both<const Contender*>& sides,
                                              const LiveRequest& request, Comparison& comparison) {
  request.progress("measuring memory", 0);
  Both<MemoryProfile> memory;
  Both<std::vector<Warning>> warnings;
  bool is_whole = true;
  for (const std::size_t side : {0, 1}) {
    Result<MemoryProfile> one =
        MeasureMemory(*sides[side]->setup, sides[side]->samples,
                      comparison.sides[side].peak_memory_bytes.value_or(0), warnings[side]);
    is_whole &= one.ok();
    if (one.ok()) {
      memory[side] = *std::move(one);
    } else {
      warnings[side].push_back({"no_memory", std::string(one.status().message())});
    }
  }
  AddWarnings(warnings, comparison);
  return is_whole ? std::optional(std::move(memory)) : std::nullopt;
}

// `spent` is the part of the budget that has gone on trying the sides.
Result<Comparison> CompareOnWorkload(const Both<const Contender*>& sides,
                                     const LiveRequest& request, Nanos budget, Nanos spent,
                                     Both<std::vector<Profile>>& profiles) {
  const Nanos start = Now() - spent;
  const Workload& workload = *sides[0]->workload;
  const auto stage = [&](const std::string& name) {
    const std::optional<Step>& step = workload.step();
    return [&request, label = step ? step->Label() + ": " + name : name](double done) {
      request.progress(label, done);
    };
  };
  // The profiles come first, as they show whether each backend took any node.
  OPMETER_ASSIGN(auto processes,
                 ProfileInTurns(sides, request.metric, budget / 3, stage("profiling operators")));
  OPMETER_ASSIGN(Race race,
                 RunRace(sides, {.metric = request.metric,
                                 .callers = request.callers,
                                 .budget = std::max(budget - (Now() - start), budget / 2),
                                 .may_end_early = request.may_end_early,
                                 .progress = stage("timing")}));

  Comparison comparison = JudgeRace(sides, race, request);
  for (Warning& warning : comparison.warnings) {
    if (warning.code != "too_few_runs") continue;
    // The race is sure of only half of this phase's part of the budget.
    const std::chrono::duration<double> enough =
        2 * BudgetForEnoughRuns(sides, {request.metric}) * (request.budget / budget);
    warning.message += fmt::format(" to about {:.0f}", std::ceil(enough.count()));
  }
  AddOperators(sides, processes, comparison);
  if (const Status link = CheckLinks(sides); !link.ok()) {
    comparison.warnings.push_back(WarnOfInterruption(
        link, fmt::format("the times come from {} pairs of processes", race.pairs.size())));
  } else if (request.compares_layers) {
    request.progress("comparing layers", 0);
    AddLayerErrors(sides, processes, comparison);
  }
  const std::optional<Both<MemoryProfile>> memory = request.weighs_memory && CheckLinks(sides).ok()
                                                        ? WeighSides(sides, request, comparison)
                                                        : std::nullopt;
  if (memory) comparison.memory = ExplainMemory(*memory);
  for (const std::size_t side : {0, 1}) {
    if (memory) race.alone[side].front().memory = (*memory)[side];
    profiles[side].push_back(
        AsRunWould(std::move(processes[side][0].profile), *sides[side], race.alone[side]));
    profiles[side].back().source.processor = race.processors[side];
  }
  return comparison;
}

}  // namespace

Status AddDecodersOutputs(const Both<const Setup*>& setups, const Both<const Contender*>& first,
                          const LiveRequest& request, Comparison& comparison) {
  const Workload& workload = *first[0]->workload;
  const std::optional<Step>& step = workload.step();
  if (!step) return {};
  const bool takes_only_text = std::ranges::all_of(setups, [](const Setup* setup) {
    return setup->config().decoder.value_or(Decoder()).takes_only_text();
  });
  if (!workload.text.empty() && takes_only_text) {
    OPMETER_ASSIGN(comparison.outputs,
                   CompareOnText(setups, workload.text, request.budget / 2, request.progress));
    return {};
  }
  const OutputComparison outputs = CompareOutputs(*first[0], *first[1]);
  const OutputDifference& logits = outputs.differences.shared.at(0);
  // On ids that are no text, a good model's logits can be far from those of its original.
  constexpr double kAlike = 0.9999;
  if (!logits.problem.empty() || logits.least_cosine >= kAlike) {
    comparison.outputs = outputs;
  } else {
    comparison.warnings.push_back(
        {"outputs_need_text",
         fmt::format("the two sides' logits differ, and generated inputs cannot show whether that "
                     "matters; give {}",
                     takes_only_text ? "real text with --text FILE"
                                     : "a real step's inputs with --input")});
  }
  return {};
}

void AnnounceIfLonger(const LiveRequest& request, Nanos expected, std::string_view why) {
  using Seconds = std::chrono::duration<double>;
  constexpr double kNoticeable = 1.2;
  if (expected <= kNoticeable * request.budget) return;
  request.announce(fmt::format("this will take about {:.0f} s rather than {:g}: {}",
                               std::ceil(Seconds(expected).count()),
                               Seconds(request.budget).count(), why));
}

std::optional<Warning> WarnOfLoad(const Both<const Contender*>& sides, const Race& race,
                                  std::uint32_t callers) {
  constexpr double kBusy = 0.1;
  const Both<int> threads = {sides[0]->loaded.threads_started + 1,
                             sides[1]->loaded.threads_started + 1};
  const std::size_t wider = threads[1] > threads[0] ? 1 : 0;
  const double waited = MeanNanos(race.waited[wider]) / std::max(race.in_turns[wider], Nanos(1));
  // With more threads and callers than cores, they wait for each other.
  if (!ShareMachine(sides) || threads[0] == threads[1] || waited < kBusy ||
      std::cmp_greater(threads[wider] + callers - 1, sides[0]->setup->machine().cores)) {
    return std::nullopt;
  }
  return Warning{"load_decides",
                 fmt::format("other work kept the side with {} threads waiting for a core {:.0f}% "
                             "of the time, so the machine's load may decide how it compares with "
                             "{}; measure under the load that you deploy with",
                             threads[wider], 100 * std::min(waited, 1.0), threads[1 - wider])};
}

Comparison JudgeRace(const Both<const Contender*>& sides, const Race& race,
                     const LiveRequest& request) {
  Comparison comparison{request.metric, request.callers, request.threshold};
  JudgePairs(race.pairs, comparison);
  const Both<Nanos> judged = JudgedLatencies(race, request.metric, sides[0]->samples.size() == 1);
  Both<std::vector<Warning>> warnings;
  for (const std::size_t side : {0, 1}) {
    comparison.sides[side] = FactsOf(*sides[side], race.alone[side], warnings[side]);
    comparison.sides[side].judged = judged[side];
    comparison.sides[side].source.processor = race.processors[side];
    if (std::optional<Warning> slowed = WarnIfSlowed(race.processors[side]))
      warnings[side].push_back(*std::move(slowed));
  }
  const bool is_of_mean = request.metric == Metric::kMean;
  comparison.basis = is_of_mean ? "mean" : "median";
  comparison.whole = JudgedLatencies(race, is_of_mean ? Metric::kMean : Metric::kMedian,
                                     sides[0]->samples.size() == 1);
  comparison.changes = FindChanges(comparison.sides[0].source, comparison.sides[1].source);
  AddWarnings(warnings, comparison);
  if (!ShareMachine(sides)) {
    comparison.warnings.push_back(
        {"two_machines",
         "A and B did not take turns on one machine, so anything that slowed either machine "
         "throughout, such as other work or heat, counts as a difference between them"});
  }
  if (std::optional<Warning> load = WarnOfLoad(sides, race, request.callers))
    comparison.warnings.push_back(*std::move(load));
  // A decoder's outputs are compared once for all of its phases.
  if (sides[0]->workload->step()) return comparison;
  if (sides[1]->shares_inputs) {
    comparison.outputs = CompareOutputs(*sides[0], *sides[1]);
  } else {
    comparison.warnings.push_back({"inputs_differ",
                                   "not all of A's inputs fit B, so B's were generated separately, "
                                   "and the outputs are not compared"});
    const Inputs& guess = sides[1]->samples[sides[0]->typical];
    if (!guess.guessed.empty() &&
        CountElements(guess) != CountElements(sides[0]->samples[sides[0]->typical])) {
      comparison.ratio = {comparison.ratio.estimate};
      comparison.verdict = Verdict::kInconclusive;
      comparison.warnings.back().message +=
          "; B's input sizes are a guess and differ from A's, so the times are not comparable "
          "either";
    }
  }
  return comparison;
}

void AddOperators(const Both<const Contender*>& sides, const Both<std::vector<Observed>>& processes,
                  Comparison& comparison) {
  ExplainPairs(processes, comparison);
  AdviseOnQuantisation(sides[1]->setup->machine().has_int8_dot_products, comparison);
  AddWarnings({processes[0][0].summary.warnings, processes[1][0].summary.warnings}, comparison);
  // These two warnings are about a worker that ran alone. Alternating A and B cancels both effects.
  std::erase_if(comparison.warnings, [](const Warning& one) {
    return one.code == "speed_changed" || one.code == "disturbed_profile";
  });
}

Result<std::vector<Comparison>> CompareLive(const Both<SessionConfig>& configs,
                                            const LiveRequest& request,
                                            Both<std::vector<Profile>>& profiles) {
  const Nanos start = Now();
  request.progress("loading", 0);
  OPMETER_ASSIGN(Workload common, MakeWorkload(request.workload, configs[0].model));
  OPMETER_ASSIGN(const auto fair, WithEqualThreads({LikeWorkload(configs[0], common),
                                                    LikeWorkload(configs[1], common)}));
  const Stepping stepping = request.workload.stepping;
  OPMETER_ASSIGN(const Setup first, Prepare(fair[0], request.worker, stepping).WithContext("A"));
  WorkerOptions of_b = request.worker;
  if (request.target_of_b != nullptr) of_b.target = request.target_of_b;
  OPMETER_ASSIGN(const Setup second, Prepare(fair[1], of_b, stepping).WithContext("B"));
  const Both<const Setup*> setups = {&first, &second};
  OPMETER_ASSIGN(const std::vector<Workload> workloads,
                 SplitIntoPhases(std::move(common), request.workload, setups));
  const Nanos budget = request.budget / std::ssize(workloads);
  std::vector<Both<Contender>> pairs(workloads.size());
  Nanos expected{};
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    auto& [a, b] = pairs[i];
    OPMETER_ASSIGN(a, Rehearse(first, "A: " + configs[0].model, workloads[i]));
    OPMETER_ASSIGN(b, RehearseAfter(a, second, "B: " + configs[1].model));
    expected += LeastTimeToCompare({&a, &b}, request, budget);
  }
  const Nanos spent = Now() - start;
  AnnounceIfLonger(request, spent + expected,
                   fmt::format("a verdict needs {} processes per side for timing and {} for "
                               "profiling, and each must load its model and run it several times",
                               kFewestProcesses, kFewestProcesses));

  std::vector<Comparison> comparisons;
  for (const auto& [a, b] : pairs) {
    Result<Comparison> one =
        CompareOnWorkload({&a, &b}, request, budget, spent / std::ssize(pairs), profiles);
    Status outcome;
    if (one.ok()) {
      comparisons.push_back(*std::move(one));
      if (comparisons.size() == 1)
        outcome = AddDecodersOutputs(setups, {&a, &b}, request, comparisons[0]);
    } else {
      outcome = std::move(one).status();
    }
    if (!comparisons.empty() && !CheckLinks({&a, &b}).ok()) break;
    OPMETER_TRY(std::move(outcome));
  }
  return comparisons;
}

}  // namespace opmeter
