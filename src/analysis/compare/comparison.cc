#include "analysis/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>

namespace opmeter {
namespace {

std::vector<Setting> SettingsOf(const Source& source) {
  std::vector<Setting> facts = {{"runtime", source.format},
                                {"version", source.runtime_version},
                                {"machine", source.machine},
                                {"governor", source.processor.governor}};
  facts.insert(facts.end(), source.settings.begin(), source.settings.end());
  std::vector<std::string> shapes;
  for (const InputFacts& input : source.inputs) shapes.push_back(FormatShape(input.shape));
  std::ranges::sort(shapes);
  facts.push_back({"inputs", fmt::format("{}", fmt::join(shapes, ", "))});
  return facts;
}

}  // namespace

std::optional<Nanos> FigureOf(const LatencyFigures& latency, Metric metric) {
  if (metric == Metric::kMedian) return latency.median;
  if (metric == Metric::kMean) return latency.mean;
  return metric == Metric::kP90 ? latency.p90 : latency.p99;
}

void JudgePairs(const std::vector<PairedRuns>& pairs, Comparison& comparison) {
  std::vector<double> ratios;
  std::size_t fewest = SIZE_MAX;
  for (const PairedRuns& pair : pairs) {
    ratios.push_back(LogRatio(comparison.metric, pair));
    fewest = std::min({fewest, pair.a.size(), pair.b.size()});
  }
  comparison.ratio = RatioOnARepeat(Centre(ratios));
  comparison.verdict = Judge(comparison.ratio, comparison.threshold);
  RequireRuns(fewest, "raise --seconds", comparison);
}

void RequireRuns(std::uint64_t fewest, std::string_view remedy, Comparison& comparison) {
  if (fewest >= FewestRuns(comparison.metric)) return;
  comparison.ratio = {comparison.ratio.estimate};
  comparison.verdict = Verdict::kInconclusive;
  comparison.warnings.push_back(
      {"too_few_runs",
       fmt::format("this percentile needs {} runs in each process, and one process had only {}; {}",
                   FewestRuns(comparison.metric), fewest, remedy)});
}

Gate CheckGate(const Comparison& comparison, double most) {
  const bool is_partial =
      std::ranges::count(comparison.warnings, "unpaired_model", &Warning::code) > 0;
  return Worse(CheckGate(comparison.ratio, most), is_partial ? Gate::kUnsure : Gate::kPassed);
}

Gate CheckMemoryGate(const Comparison& comparison, double most) {
  const auto a = static_cast<double>(comparison.sides[0].peak_memory_bytes.value_or(0));
  const auto b = static_cast<double>(comparison.sides[1].peak_memory_bytes.value_or(0));
  if (a == 0 || b == 0) return Gate::kUnsure;
  return b > a * (1 + most) ? Gate::kFailed : Gate::kPassed;
}

Gate Worse(Gate a, Gate b) { return a == Gate::kPassed || b == Gate::kFailed ? b : a; }

std::vector<Change> FindChanges(const Source& a, const Source& b) {
  std::vector<Change> changes;
  for (const std::size_t side : {0, 1}) {
    for (const auto& [name, value] : SettingsOf(side == 0 ? a : b)) {
      auto change = std::ranges::find(changes, name, &Change::what);
      if (change == changes.end()) change = changes.insert(change, {name});
      change->values[side] = value;
    }
  }
  for (Change& change : changes) {
    if (a.secret_hashes.contains(change.what) && b.secret_hashes.contains(change.what) &&
        a.secret_hashes.at(change.what) != b.secret_hashes.at(change.what))
      change.values[1] += " (another)";
  }
  const bool is_other_runtime = a.format != b.format;
  std::erase_if(changes, [&](const Change& change) {
    const auto& [first, second] = change.values;
    // A setting that one side lacks was left at its default. A fact that it lacks is unknown.
    const bool is_option = change.what.find(':') != std::string::npos;
    return first == second || (!is_option && (first.empty() || second.empty())) ||
           (is_other_runtime && change.what == "version");
  });
  return changes;
}

void AddWarnings(const Both<std::vector<Warning>>& warnings, Comparison& comparison) {
  const auto has = [](const std::vector<Warning>& all, const Warning& one) {
    return std::ranges::count(all, one.message, &Warning::message) > 0;
  };
  for (const std::size_t side : {0, 1}) {
    for (const Warning& warning : warnings[side]) {
      const bool is_shared = has(warnings[1 - side], warning);
      const Warning own{warning.code, (is_shared   ? ""
                                       : side == 0 ? "A: "
                                                   : "B: ") +
                                          warning.message};
      if (!has(comparison.warnings, own)) comparison.warnings.push_back(own);
    }
  }
}

}  // namespace opmeter
