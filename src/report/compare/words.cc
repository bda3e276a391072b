#include "report/compare/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/json_values.h"
#include "report/tables.h"
#include "report/units.h"

namespace opmeter {
namespace {

std::string Size(double ratio) {
  if (ratio >= 1.5) return fmt::format("B takes {} times as long as A", FormatNumber(ratio));
  if (ratio <= 0.5) return fmt::format("A takes {} times as long as B", FormatNumber(1 / ratio));
  return fmt::format("B takes {:.1f}% {} time than A", 100 * std::abs(ratio - 1),
                     ratio < 1 ? "less" : "more");
}

std::string Types(const std::vector<std::string>& types, const Quote& quote) {
  std::vector<std::string> quoted;
  for (const std::string& type : types) quoted.push_back(quote(ShortType(type)));
  return fmt::format("{}", fmt::join(quoted, " + "));
}

std::string DescribeTypes(const OperatorGroup& group, const Quote& quote) {
  const auto& [a, b] = group.types;
  if (a.empty() || b.empty())
    return fmt::format("{}, only in {}", Types(a.empty() ? b : a, quote), a.empty() ? "B" : "A");
  if (group.by == MatchedBy::kFamily)
    return fmt::format("{} and {} operators, by family", group.names[0].size(),
                       group.names[1].size());
  return a == b ? Types(a, quote) : Types(a, quote) + " became " + Types(b, quote);
}

}  // namespace

// Such as "on 12 samples".
std::string OnWhichInputs(const OutputComparison& outputs) {
  const std::vector<OutputDifference>& shared = outputs.differences.shared;
  if (!shared.empty() && shared[0].divergence)
    return fmt::format("on {} of text", FormatCount(outputs.samples, "token"));
  if (outputs.real_samples > 0) {
    return fmt::format("on {}{}", FormatCount(outputs.real_samples, "real sample"),
                       outputs.generated ? " and on generated inputs" : "");
  }
  return outputs.generated ? "on generated inputs" : "on " + FormatCount(outputs.samples, "sample");
}

std::string Sentence(const OutputComparison& outputs) {
  const auto& [shared, only_a, only_b] = outputs.differences;
  const std::string on = OnWhichInputs(outputs);
  const auto all = [&](auto holds) {
    return std::ranges::all_of(outputs.differences.shared, holds);
  };
  if (outputs.differences.AreEqual()) {
    const bool is_same = all([](const OutputDifference& one) { return one.largest_error == 0; });
    return (is_same ? "identical " : "equal up to rounding ") + on;
  }
  if (shared.empty() || all([](const OutputDifference& one) { return one.is_rounding; }))
    return "some outputs cannot be compared " + on;
  if (outputs.generated)
    return "different on generated inputs; use real inputs to see if that matters";
  std::optional<double> least;
  for (const OutputDifference& one : shared) {
    if (one.agreement) least = std::min(least.value_or(1), one.agreement->top1());
  }
  if (!least) return "different " + on;
  return *least == 1 ? fmt::format("different, but no top-1 choice changes {}", on)
                     : fmt::format("different: {} of the top-1 choices change {}",
                                   FormatShare(1 - *least), on);
}

std::string_view NameOf(Verdict verdict) {
  constexpr std::array kNames = {"slower", "faster", "same", "inconclusive", "descriptive"};
  return kNames[static_cast<std::size_t>(verdict)];
}

std::string_view NameOf(Metric metric) {
  constexpr std::array kNames = {"median", "p90", "p99", "mean"};
  return kNames[static_cast<std::size_t>(metric)];
}

std::string_view NameOf(Gate gate) {
  constexpr std::array kNames = {"passed", "failed", "inconclusive"};
  return kNames[static_cast<std::size_t>(gate)];
}

std::string FormatDelta(Nanos delta) {
  return (delta < Nanos(0) ? "-" : "+") + FormatTime(abs(delta));
}

std::string FormatRatio(const Ratio& ratio) {
  const int digits = ratio.estimate < 10 ? 3 : 1;
  if (!ratio.low || !ratio.high) return fmt::format("{:.{}f}x", ratio.estimate, digits);
  return fmt::format("{1:.{0}f}x ({2:.{0}f} to {3:.{0}f})", digits, ratio.estimate, *ratio.low,
                     *ratio.high);
}

std::string Conclusion(const Comparison& comparison) {
  const std::string how = Size(comparison.ratio.estimate);
  switch (comparison.verdict) {
    case Verdict::kSlower:
    case Verdict::kFaster:
      return fmt::format("{}: {}", NameOf(comparison.verdict), how);
    case Verdict::kSame:
      return fmt::format("same: B takes as long as A, to within {:g}%", 100 * comparison.threshold);
    case Verdict::kDescriptive:
      return fmt::format("in these files {}, which may be noise", how);
    case Verdict::kInconclusive:
      break;
  }
  const auto& [estimate, low, high] = comparison.ratio;
  if (!low || !high) return "inconclusive: see the warning";
  if (*low <= 1 && *high >= 1) return "inconclusive: the noise is too large to tell";
  const auto [least, most] = std::minmax({std::abs(*low - 1), std::abs(*high - 1)});
  return fmt::format("borderline: B takes {:.1f} to {:.1f}% {} time than A; the threshold is {:g}%",
                     100 * least, 100 * most, estimate < 1 ? "less" : "more",
                     100 * comparison.threshold);
}

std::vector<std::string> Evidence(const Comparison& comparison) {
  const std::size_t a = comparison.sides[0].processes;
  const std::size_t b = comparison.sides[1].processes;
  std::vector<std::string> items = {FormatRatio(comparison.ratio)};
  if (comparison.verdict == Verdict::kDescriptive) {
    items.push_back(
        fmt::format("a confidence interval needs {} processes per side", kFewestProcesses));
  } else if (comparison.ratio.low) {
    items.push_back(a == b ? fmt::format("95% interval over {} processes per side", a)
                           : fmt::format("95% interval over {} and {} processes", a, b));
  }
  if (comparison.mix && comparison.mix->effect && comparison.mix->shapes.size() > 1)
    items.emplace_back("on shapes that both sides ran");
  if (comparison.callers > 1) items.push_back(fmt::format("{} callers", comparison.callers));
  return items;
}

std::string MemoryGateSentence(const Comparison& comparison, double most) {
  constexpr std::array kSentences = {"passed: B's peak memory is not more than {:g}% larger",
                                     "failed: B's peak memory is more than {:g}% larger",
                                     "inconclusive: the peak memory of A or B is unknown"};
  return fmt::format(
      fmt::runtime(kSentences[static_cast<std::size_t>(CheckMemoryGate(comparison, most))]),
      100 * most);
}

std::string GateSentence(const Comparison& comparison, double most) {
  constexpr std::array kSentences = {"passed: B is not more than {:g}% slower",
                                     "failed: B is more than {:g}% slower",
                                     "inconclusive: B may or may not be more than {:g}% slower"};
  return fmt::format(
      fmt::runtime(kSentences[static_cast<std::size_t>(CheckGate(comparison, most))]), 100 * most);
}

std::vector<FigureRow> FigureRows(const Comparison& comparison) {
  std::vector<FigureRow> rows;
  const auto add = [&](std::string_view label, auto figure, auto format) {
    const auto& from = comparison.sides[0].*figure;
    const auto& to = comparison.sides[1].*figure;
    if (from && to) rows.push_back({std::string(label), {format(*from), format(*to)}});
  };
  add(comparison.is_of_runs ? NameOf(comparison.metric) : comparison.basis, &SideFacts::judged,
      FormatTime);
  const auto& [a, b] = comparison.sides;
  if (a.source.step && a.source.step->context && a.judged && b.judged) {
    const auto rate = [tokens = a.source.step->tokens_a_run](std::chrono::duration<double> run) {
      return FormatNumber(tokens / run.count());
    };
    if (comparison.metric == Metric::kMedian || comparison.metric == Metric::kMean)
      rows.push_back({"tokens/s", {rate(*a.judged), rate(*b.judged)}});
  }
  add("load", &SideFacts::load, FormatTime);
  add("first run", &SideFacts::first_run, FormatTime);
  add("CPU/run", &SideFacts::cpu_per_run, FormatTime);
  add("peak", &SideFacts::peak_memory_bytes, FormatBytes);
  return rows;
}

std::vector<std::string> DescribeFigures(const Comparison& comparison) {
  std::vector<std::string> figures;
  for (const auto& [label, values] : FigureRows(comparison))
    figures.push_back(fmt::format("{} {} → {}", label, values[0], values[1]));
  return figures;
}

std::optional<double> Decibels(double noise) {
  return noise > 0 ? std::optional(-10 * std::log10(noise)) : std::nullopt;
}

std::array<std::string, 4> DescribeLayer(const LayerError& layer) {
  const std::optional<double> ratio = Decibels(layer.noise);
  return {fmt::format("{:.1f} dB", layer.lost_db()),
          ratio ? fmt::format("{:.1f} dB", *ratio) : "equal",
          FormatDelta(layer.times[1] - layer.times[0]), layer.node};
}

std::string LabelOf(const OperatorGroup& group) {
  return group.blocks > 1 ? fmt::format("{} ×{}", group.label, group.blocks) : group.label;
}

std::string DescribeGroup(const OperatorGroup& group, const Quote& quote) {
  const auto [in_a, in_b] = group.queues_only;
  if (!group.has_queueing()) return DescribeTypes(group, quote);
  return DescribeTypes(group, quote) +
         (in_a && in_b ? " (queueing)" : fmt::format(" (queueing in {})", in_a ? "A" : "B"));
}

std::vector<std::string> DescribeOutputs(const OutputComparison& outputs, const Quote& quote) {
  std::vector<OutputDifference> shared = outputs.differences.shared;
  std::ranges::stable_sort(shared, {}, [](const OutputDifference& one) {
    return std::pair(one.problem.empty(), one.least_cosine);
  });
  std::vector<std::string> items;
  for (const OutputDifference& one : shared) {
    std::string figures = one.divergence ? fmt::format("KL divergence {:.3g}", *one.divergence)
                                         : fmt::format("largest error {:.3g}, cosine {:.5f}",
                                                       one.largest_error, one.least_cosine);
    if (one.agreement && !one.is_rounding) {
      const std::optional<double> near = one.agreement->top5();
      figures =
          fmt::format("{} {}{}, {}", one.divergence ? "same next token" : "top-1",
                      FormatShare(one.agreement->top1()),
                      near && !one.divergence ? ", top-5 " + FormatShare(*near) : "", figures);
    }
    if (one.largest_error == 0) figures = "equal";
    items.push_back(quote(one.name) + ": " + (one.problem.empty() ? figures : one.problem));
  }
  for (const std::string& name : outputs.differences.only_a)
    items.push_back(quote(name) + ": only in A");
  for (const std::string& name : outputs.differences.only_b)
    items.push_back(quote(name) + ": only in B");
  items.insert(items.begin(), Sentence(outputs));
  return items;
}

std::vector<std::string> DescribeMix(const Comparison& comparison, const Quote& quote) {
  constexpr std::size_t kMost = 5;
  if (!comparison.mix || comparison.mix->shapes.size() < 2) return {};
  const ShapeMix& mix = *comparison.mix;
  std::vector<std::string> lines = {fmt::format("B over A in all runs: mean {:.2f}x", mix.overall)};
  if (comparison.metric == Metric::kP90 || comparison.metric == Metric::kP99)
    lines[0] += fmt::format(", {} {:.2f}x", NameOf(comparison.metric), mix.overall_metric);
  if (mix.effect) {
    lines.push_back(
        fmt::format("the change in the mix of shapes alone would give {:.2f}x", *mix.effect));
    lines.push_back(fmt::format("{} of the time is in shapes that both sides ran",
                                FormatShare(mix.like_share)));
  }
  for (const ShapeChange& row : mix.shapes | std::views::take(kMost)) {
    const auto time = [&](std::size_t side) -> std::string {
      if (row.judged[side]) return FormatTime(*row.judged[side]);
      return row.shares[side] > 0 ? "too few runs" : "not run";
    };
    lines.push_back(fmt::format("{} {} → {}, {:.0f}% → {:.0f}% of runs: {}",
                                NameOf(comparison.metric), time(0), time(1), 100 * row.shares[0],
                                100 * row.shares[1], quote(row.shape)));
  }
  return lines;
}

std::string_view Describe(QuantisationCause cause) {
  constexpr std::array kCauses = {
      "an integer convolution, which has no fast kernel", "unfused quantise and dequantise pairs",
      "a processor without int8 dot products", "conversions that cost more than quantising saves"};
  return kCauses[static_cast<std::size_t>(cause)];
}

ShownGroups ChooseGroups(const std::vector<OperatorGroup>& groups, std::size_t top) {
  ShownGroups shown;
  for (const OperatorGroup& group : groups) shown.rows.push_back(&group);
  std::ranges::stable_sort(shown.rows, std::greater(),
                           [](const OperatorGroup* group) { return abs(group->delta()); });
  for (; shown.rows.size() > top; shown.rows.pop_back(), ++shown.others) {
    for (const std::size_t side : {0, 1}) shown.rest.times[side] += shown.rows.back()->times[side];
  }
  std::ranges::sort(shown.rows);
  return shown;
}

std::vector<std::string> NodesToExclude(const QuantisationAdvice& advice) {
  std::vector<std::string> nodes;
  for (const Exclusion& exclusion : advice.exclusions)
    nodes.insert(nodes.end(), exclusion.nodes.begin(), exclusion.nodes.end());
  return nodes;
}

}  // namespace opmeter
