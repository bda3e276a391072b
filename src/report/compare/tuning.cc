#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "report/compare/words.h"
#include "report/headline.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

std::string TrialRow(const Trial& trial, const Style& style) {
  const std::string label = Padded(Printable(trial.change.name + " " + trial.change.value), 20);
  if (!trial.ratio) {
    std::vector<std::string> words;
    boost::split(words, "did not run: " + Printable(trial.problem), boost::is_space());
    return style.Dim(Wrap(label, words, " ", style.width, 4));
  }
  const std::string line =
      label + FormatRatio(*trial.ratio) + (trial.ratio->low ? "" : ", roughly");
  return (trial.kept ? style.Bold(line + "  kept") : line) + "\n";
}

std::string Outcome(const Tuning& tuning, const Style& style) {
  const auto unsure = std::ranges::count(tuning.trials, true, &Trial::unsure);
  const std::string doubt = unsure == 0
                                ? ""
                                : Row("unsure",
                                      {fmt::format("noise may hide a gain in {}; raise --seconds",
                                                   FormatCount(unsure, "trial"))},
                                      style);
  if (!tuning.confirmation) {
    return style.Bold(Row("verdict",
                          {unsure == 0 ? "nothing that was tried beats these settings"
                                       : "nothing was shown to beat these settings"},
                          style)) +
           doubt;
  }
  const Comparison& result = *tuning.confirmation;
  if (tuning.winner.empty()) {
    return style.Bold(Row("verdict",
                          {"nothing was shown to beat these settings: the gain did not repeat"},
                          style)) +
           Row("again", Evidence(result), style, 2);
  }
  std::vector<std::string> figures;
  for (const auto& [label, values] : FigureRows(result))
    figures.push_back(fmt::format("{} {} → {}", label, values[0], values[1]));
  if (tuning.metric == Metric::kMean) {
    const auto rate = [&](const SideFacts& side) {
      return FormatNumber(static_cast<double>(tuning.callers) /
                          std::chrono::duration<double>(side.judged.value_or(Nanos(1))).count());
    };
    figures.insert(figures.begin(),
                   fmt::format("runs/s {} → {}", rate(result.sides[0]), rate(result.sides[1])));
  }
  std::string text =
      style.Bold(Row("verdict", {Printable(tuning.flags) + " is faster"}, style, 2)) +
      Row("again", Evidence(result), style, 2) + Row("gives", figures, style, 3);
  if (result.outputs) {
    text += Row(
        "outputs",
        DescribeOutputs(*result.outputs, [](const std::string& name) { return Printable(name); }),
        style, 2);
  }
  text += doubt + "\n";
  for (const std::string& line : tuning.code) text += Printable(line) + "\n";
  return text;
}

}  // namespace

std::string RenderText(const Tuning& tuning, const Style& style) {
  std::string text =
      Title(FileTitle(tuning.source), tuning.source, style) + InputRows(tuning.source, style);
  text += Row("aim",
              {tuning.metric == Metric::kMean ? "throughput"
                                              : std::string(NameOf(tuning.metric)) + " latency",
               FormatCount(tuning.callers, "caller")},
              style);
  text += "\n" + style.Dim(Padded("tried", 20) + "time over that of the best before it") + "\n";
  for (const Trial& trial : tuning.trials) text += TrialRow(trial, style);
  return text + "\n" + Outcome(tuning, style);
}

}  // namespace opmeter
