#include <fmt/format.h>

#include <algorithm>

#include "report/compare/words.h"
#include "report/headline.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

std::string TrialRows(const Trial& trial, const std::vector<Step>& phases, const Style& style) {
  const std::string label = Padded(Printable(trial.change.name + " " + trial.change.value), 20);
  if (trial.ratios.empty())
    return style.Dim(Paragraph(label, "did not run: " + trial.problem, style.width, 4));
  const StepRow row = RowOf(trial, phases);
  std::string text;
  for (std::size_t i = 0; i < row.ratios.size(); ++i) {
    const std::string line = (i == 0 ? label : Padded("", Width(label))) + row.ratios[i];
    text += (row.is_kept ? style.Bold(line + (i == 0 ? "  kept" : "")) : line) + "\n";
  }
  for (const std::string& note : row.notes)
    text += style.Dim(Paragraph(Padded("", Width(label)), note, style.width, 4));
  return text;
}

std::string Confirmation(const Comparison& result, bool has_won, const Style& style) {
  const std::optional<Step>& step = result.sides[0].source.step;
  std::string text = (step ? Row("phase", {step->Label()}, style) : "") +
                     Row("retest", Evidence(result), style, 2);
  if (!has_won) return text;
  std::vector<std::string> figures = DescribeFigures(result);
  if (result.metric == Metric::kMean) {
    const auto rate = [&](const SideFacts& side) {
      return FormatNumber(static_cast<double>(result.callers) /
                          std::chrono::duration<double>(side.judged.value_or(Nanos(1))).count());
    };
    figures.insert(figures.begin(),
                   fmt::format("runs/s {} → {}", rate(result.sides[0]), rate(result.sides[1])));
  }
  text += Row("effect", figures, style, 3);
  if (!result.outputs) return text;
  return text + Row("outputs", DescribeOutputs(*result.outputs, Printable), style, 3);
}

std::string Outcome(const Tuning& tuning, const Style& style) {
  if (!tuning.is_finished)
    return style.Bold(Row("verdict", {"none: the measurements did not finish"}, style));
  const auto unsure = std::ranges::count(tuning.trials, true, &Trial::unsure);
  const std::string doubt = unsure == 0
                                ? ""
                                : Row("unsure",
                                      {fmt::format("noise may hide a gain in {}; raise --seconds",
                                                   FormatCount(unsure, "trial"))},
                                      style);
  if (tuning.confirmations.empty()) {
    return style.Bold(Row("verdict",
                          {unsure == 0 ? "nothing that was tried beats the current settings"
                                       : "nothing was shown to beat the current settings"},
                          style)) +
           doubt;
  }
  const bool has_won = !tuning.winner.empty();
  std::string text = style.Bold(
      Row("verdict",
          {has_won ? Printable(tuning.flags) + " is faster"
                   : "nothing was shown to beat the current settings: the gain did not repeat"},
          style, 2));
  for (const Comparison& result : tuning.confirmations)
    text += Confirmation(result, has_won, style);
  if (!has_won) return text;
  text += doubt + "\n";
  for (const std::string& line : tuning.code) text += Printable(line) + "\n";
  return text;
}

}  // namespace

std::string RenderText(const Tuning& tuning, const Style& style) {
  std::string text = Title(FileTitle(tuning.source), tuning.source, style) +
                     MachineRow(tuning.source, style) +
                     (tuning.phases.empty() ? InputRows(tuning.source, style) : "");
  text += Row("aim",
              {tuning.metric == Metric::kMean ? "throughput"
                                              : std::string(NameOf(tuning.metric)) + " latency",
               FormatCount(tuning.callers, "caller")},
              style);
  text +=
      "\n" + style.Dim(Padded("tried", 20) + "time vs. the best so far (below 1 is faster)") + "\n";
  for (const Trial& trial : tuning.trials) text += TrialRows(trial, tuning.phases, style);
  return text + "\n" + Outcome(tuning, style);
}

}  // namespace opmeter
