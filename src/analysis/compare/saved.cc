#include "analysis/compare/saved.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "analysis/compare/explain.h"
#include "analysis/compare/like_shapes.h"
#include "analysis/compare/quantisation.h"
#include "analysis/compare/recordings.h"
#include "core/profile/recorded.h"
#include "core/profile/statistics.h"

namespace opmeter {
namespace {

// A measurement, or a benchmark tool's averages, is a process of its own, unless it is a copy of
// another. Traces that do not name their process may all be of one.
std::string ProcessOf(const Observed& one) {
  if (one.profile.is_recording() || one.profile.kind() == ProfileKind::kTrace)
    return one.profile.source.process;
  std::string figures = fmt::format("={}", one.summary.whole.count());
  for (const OperatorSummary& op : one.summary.operators)
    figures += fmt::format(" {}", op.self.count());
  return figures;
}

// The share of operators, by type, that both have.
double Overlap(const Summary& a, const Summary& b) {
  std::map<std::string_view, std::array<double, 2>> types;
  for (const OperatorSummary& op : a.operators) ++types[op.type][0];
  for (const OperatorSummary& op : b.operators) ++types[op.type][1];
  double shared = 0;
  for (const auto& [type, counts] : types) shared += std::ranges::min(counts);
  return shared / std::max<double>({1, static_cast<double>(a.operators.size()),
                                    static_cast<double>(b.operators.size())});
}

Status CheckOneKind(const Observed& first, const Observed& other) {
  constexpr double kAlike = 0.9;
  if (first.profile.recorded && other.profile.recorded &&
      first.profile.recorded->key == other.profile.recorded->key)
    return {};
  const Source& a = first.profile.source;
  const Source& b = other.profile.source;
  const bool same_graph =
      first.summary.operators.empty() || Overlap(first.summary, other.summary) >= kAlike;
  const std::vector<Change> changes = FindChanges(a, b);
  const bool same_setup =
      std::ranges::all_of(changes, [](const Change& change) { return change.what == "machine"; });
  if (same_graph && same_setup && a.model_hash == b.model_hash) return {};
  return BadInput(
      fmt::format("{} and {} are of different models, shapes or settings; the profiles on one side "
                  "must match in all three",
                  a.file, b.file));
}

Result<std::vector<Observed>> Observe(std::vector<Profile> profiles,
                                      std::optional<std::uint64_t> warmup,
                                      std::vector<Warning>& warnings) {
  std::vector<Observed> processes;
  std::set<std::string> seen;
  for (Profile& profile : profiles) {
    OPMETER_ASSIGN(Summary summary, Summarise(profile, {warmup}).WithContext(profile.source.file));
    Observed one{std::move(profile), std::move(summary)};
    if (!processes.empty()) OPMETER_TRY(CheckOneKind(processes.front(), one));
    if (seen.insert(ProcessOf(one)).second) processes.push_back(std::move(one));
  }
  warnings = processes.front().summary.warnings;
  // These are of one process's samples, and the rows' own intervals say what all of them are worth.
  // But no interval covers shares that most processes have borrowed.
  const auto borrowing = std::ranges::count_if(processes, [](const Observed& one) {
    return std::ranges::count(one.summary.warnings, "unsampled_shapes", &Warning::code) > 0;
  });
  std::erase_if(warnings, [&](const Warning& one) {
    return processes.size() >= kFewestProcesses &&
           (one.code == "few_samples" ||
            (one.code == "unsampled_shapes" && 2 * borrowing < std::ssize(processes)));
  });
  if (processes.size() < profiles.size()) {
    warnings.push_back(
        {"same_process", fmt::format("{} of {} profiles may come from the same process as another "
                                     "profile, and were left out",
                                     profiles.size() - processes.size(), profiles.size())});
  }
  return processes;
}

Nanos TimeInOperators(const Summary& summary, bool on_device) {
  if (on_device) return summary.device.value_or(Nanos(0));
  return summary.whole - summary.unattributed.value_or(Nanos(0));
}

// The median of a figure that every process has.
std::optional<Nanos> Typical(const std::vector<Observed>& side, auto figure) {
  std::vector<Nanos> values;
  for (const Observed& process : side) {
    const std::optional<Nanos> value = figure(process.summary);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return Median(values);
}

SideFacts FactsOf(const std::vector<Observed>& side) {
  const auto cost = [&](auto figure) {
    return Typical(side, [&](const Summary& one) {
      return one.resources ? std::optional(Nanos(*one.resources.*figure)) : std::nullopt;
    });
  };
  SideFacts facts{.source = side.front().profile.source,
                  .processes = side.size(),
                  .load = cost(&Resources::load),
                  .first_run = Typical(side, [](const Summary& one) { return one.latency.first; }),
                  .cpu_per_run = cost(&Resources::cpu_per_run)};
  if (const std::optional<Nanos> bytes = cost(&Resources::peak_memory_bytes))
    facts.peak_memory_bytes = bytes->count();
  const auto recorded_peak = [](const Summary& one) {
    const auto peak = one.recorded ? one.recorded->peak_bytes() : std::nullopt;
    return peak ? std::optional(Nanos(*peak & INT64_MAX / 2)) : std::nullopt;
  };
  if (const std::optional<Nanos> bytes = Typical(side, recorded_peak))
    facts.peak_memory_bytes = bytes->count();
  return facts;
}

Status JudgeApart(const Both<std::vector<Observed>>& processes, Comparison& comparison) {
  const auto has_all = [&](Metric metric) {
    return std::ranges::all_of(processes, [&](const std::vector<Observed>& side) {
      return Typical(side, [&](const Summary& one) { return FigureOf(one.latency, metric); })
          .has_value();
    });
  };
  if (!has_all(comparison.metric) && comparison.metric != Metric::kMedian)
    return BadInput("these files do not give that percentile; leave out --metric");
  if (!has_all(comparison.metric)) comparison.metric = Metric::kMean;
  const bool has_runs = comparison.is_of_runs = has_all(comparison.metric);

  Both<std::vector<double>> logarithms;
  std::uint64_t fewest = UINT64_MAX;
  for (const std::size_t side : {0, 1}) {
    for (const Observed& process : processes[side]) {
      const Nanos value =
          has_runs ? FigureOf(process.summary.latency, comparison.metric).value_or(Nanos(0))
                   : TimeInOperators(process.summary, comparison.basis == "device");
      if (value <= Nanos(0))
        return BadInput("the profile holds no times to compare")
            .WithContext(process.profile.source.file);
      logarithms[side].push_back(std::log(static_cast<double>(value.count())));
      fewest = std::min(fewest, process.summary.runs.used.value_or(1));
    }
    const double centre = std::accumulate(logarithms[side].begin(), logarithms[side].end(), 0.0) /
                          static_cast<double>(logarithms[side].size());
    comparison.sides[side].judged = std::chrono::round<Nanos>(MeanNanos(std::exp(centre)));
  }
  comparison.ratio = RatioOf(Difference(logarithms[0], logarithms[1]));
  comparison.verdict = Judge(comparison.ratio, comparison.threshold);
  RequireRuns(fewest, "record more", comparison);
  return {};
}

bool AreRecordings(const Both<std::vector<Profile>>& profiles) {
  return std::ranges::all_of(profiles | std::views::join, &Profile::is_recording);
}

Status CompareOneModel(Both<std::vector<Profile>> profiles, std::optional<std::uint64_t> warmup,
                       Comparison& comparison) {
  const bool are_recordings = AreRecordings(profiles);
  Both<std::vector<Observed>> processes;
  Both<std::vector<Warning>> warnings;
  for (const std::size_t side : {0, 1}) {
    OPMETER_ASSIGN(processes[side], Observe(std::move(profiles[side]), warmup, warnings[side]));
    comparison.sides[side] = FactsOf(processes[side]);
  }
  const auto has_cost = [&](std::size_t side) {
    const Observed& first = processes[side][0];
    return !first.profile.is_measurement() && !first.profile.is_recording();
  };
  const bool is_on_one_side = has_cost(0) != has_cost(1);
  if (are_recordings) {
    CompareLikeShapes(std::move(processes), comparison);
  } else {
    ExplainApart(processes, comparison);
    OPMETER_TRY(JudgeApart(processes, comparison));
  }
  comparison.changes = FindChanges(comparison.sides[0].source, comparison.sides[1].source);
  AdviseOnQuantisation(std::nullopt, comparison);
  AddWarnings(warnings, comparison);
  if (is_on_one_side) {
    comparison.warnings.push_back({"profiler_on_one_side",
                                   "only one side's times include the profiler's cost, so that "
                                   "side looks slower than it is"});
  }
  if (comparison.ratio.low && !comparison.took_turns) {
    comparison.warnings.push_back(
        {"not_interleaved",
         "A and B were recorded at different times, so the confidence interval does not cover a "
         "change in the machine between the recordings"});
  }
  return {};
}

// Profiles of no phase make one pair.
std::vector<Both<std::vector<Profile>>> PairPhases(Both<std::vector<Profile>> profiles,
                                                   std::vector<Warning>& warnings,
                                                   std::size_t first_place) {
  std::map<std::pair<std::int64_t, Phase>, Both<std::vector<Profile>>> by_step;
  for (const std::size_t side : {0, 1}) {
    for (Profile& profile : profiles[side]) {
      const Step step = profile.source.step.value_or(Step());
      by_step[{step.context.value_or(0), step.phase}][side].push_back(std::move(profile));
    }
  }
  std::vector<Both<std::vector<Profile>>> pairs;
  for (auto& [step, sides] : by_step) {
    if (sides[0].empty() || sides[1].empty()) {
      const std::optional<Step>& lone = sides[sides[0].empty() ? 1 : 0][0].source.step;
      warnings.push_back(
          {"unpaired_model",
           fmt::format("{} is only in {}",
                       lone ? lone->Label() : "a profile that is neither prefill nor decode",
                       sides[0].empty() ? "B" : "A")});
      continue;
    }
    for (Profile& profile : sides | std::views::join) {
      if (profile.source.step) profile.source.step->place = first_place + pairs.size();
    }
    pairs.push_back(std::move(sides));
  }
  return pairs;
}

// Each pair of recorded decoders is followed by its phases.
std::vector<Both<std::vector<Profile>>> PairModelsAndPhases(Both<std::vector<Profile>> profiles,
                                                            std::vector<Warning>& warnings) {
  std::vector<Both<std::vector<Profile>>> pairs;
  for (Both<std::vector<Profile>>& model : PairModels(std::move(profiles), warnings)) {
    Both<std::vector<Profile>> phases;
    for (const std::size_t side : {0, 1}) {
      for (Profile& one : WithPhases(model[side])) {
        if (one.source.step && one.recorded->runs.timed.count > 0)
          phases[side].push_back(std::move(one));
      }
    }
    pairs.push_back(std::move(model));
    // A recording of the first format knows no phases.
    if (phases[0].empty() || phases[1].empty()) continue;
    std::ranges::move(PairPhases(std::move(phases), warnings, 1), std::back_inserter(pairs));
  }
  return pairs;
}

}  // namespace

Result<std::vector<Comparison>> CompareSaved(Both<std::vector<Profile>> profiles,
                                             std::optional<std::uint64_t> warmup,
                                             const Comparison& request) {
  std::vector<Warning> unpaired;
  const bool are_recordings = AreRecordings(profiles);
  std::vector<Both<std::vector<Profile>>> pairs =
      are_recordings ? PairModelsAndPhases(std::move(profiles), unpaired)
                     : PairPhases(std::move(profiles), unpaired, 0);
  if (pairs.empty() && !are_recordings) {
    return BadInput(
        "A and B have no prefill or decode phase in common; measure both with the same --context, "
        "or both on one step with --dim");
  }
  if (pairs.empty())
    return BadInput("no model has timed runs on both sides" +
                    (unpaired.empty() ? "" : "; " + unpaired[0].message));
  std::vector<Comparison> comparisons(pairs.size(), request);
  comparisons[0].warnings = unpaired;
  for (std::size_t i = 0; i < pairs.size(); ++i)
    OPMETER_TRY(CompareOneModel(std::move(pairs[i]), warmup, comparisons[i]));
  return comparisons;
}

}  // namespace opmeter
