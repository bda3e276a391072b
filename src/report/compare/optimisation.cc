#include <fmt/format.h>

#include <algorithm>

#include "report/compare/words.h"
#include "report/headline.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

std::string DescribeAccuracy(const Accuracy& accuracy, const AccuracyBudget& budget,
                             std::string_view use) {
  std::vector<std::string> figures;
  if (accuracy.agreement && budget.min_agreement)
    figures.push_back(FormatShare(*accuracy.agreement) + " agreement");
  if (budget.max_error) figures.push_back(fmt::format("error {:.2g}", accuracy.error));
  return fmt::format("{} on {} {} samples", fmt::join(figures, " and "), accuracy.samples, use);
}

// The warning that says why no lossy step was tried although a budget was given, or null.
const Warning* WhyNoLossyStep(const Optimisation& result) {
  const auto found = std::ranges::find_if(result.start.warnings, [](const Warning& one) {
    return one.code == "too_few_samples" || one.code == "one_class";
  });
  return found == result.start.warnings.end() ? nullptr : &*found;
}

bool WouldGain(const Attempt& attempt) {
  return !attempt.needs.empty() && attempt.trial.problem.empty() &&
         std::ranges::any_of(attempt.trial.ratios,
                             [](const Ratio& one) { return one.high < 1.0 && one.high; });
}

}  // namespace

StepRow RowOf(const Trial& trial, const std::vector<Step>& phases) {
  StepRow row{trial.change.name + (trial.change.value.empty() ? "" : " " + trial.change.value),
              {},
              trial.kept};
  for (std::size_t i = 0; i < trial.ratios.size(); ++i) {
    row.ratios.push_back(FormatRatio(trial.ratios[i]) + (trial.ratios[i].low ? "" : ", roughly") +
                         (i < phases.size() ? " in " + phases[i].Label() : ""));
  }
  if (trial.trades_phases)
    row.notes.emplace_back("not kept: one phase gains, but another looks slower");
  if (!trial.problem.empty()) row.notes.push_back(trial.problem);
  return row;
}

std::vector<StepRow> StepRows(const Optimisation& result) {
  std::vector<StepRow> rows;
  for (const Attempt& attempt : result.attempts) {
    StepRow& row = rows.emplace_back(RowOf(attempt.trial, result.start.phases));
    if (const auto& accuracy = attempt.on_judging ? attempt.on_judging : attempt.on_choosing) {
      row.notes.insert(
          row.notes.begin(),
          DescribeAccuracy(*accuracy, result.budget, attempt.on_judging ? "unseen" : "trial"));
    }
    if (!attempt.needs.empty()) row.notes.push_back("needs --" + attempt.needs);
  }
  if (!result.tuning) return rows;
  for (const Trial& trial : result.tuning->trials)
    rows.push_back(RowOf(trial, result.tuning->phases));
  return rows;
}

Verdict VerdictOf(const Optimisation& result) {
  if (!result.written.empty()) return Verdict::kFaster;
  const bool is_unsure =
      !result.tuning || std::ranges::any_of(result.attempts, [](const Attempt& one) {
        return one.trial.unsure && one.needs.empty();
      });
  return is_unsure ? Verdict::kInconclusive : Verdict::kSame;
}

std::string Conclusion(const Optimisation& result) {
  if (result.written.empty()) {
    if (WhyNoLossyStep(result) != nullptr)
      return "wrote nothing: no exact step was shown to be faster, and the lossy steps were "
             "skipped";
    if (std::ranges::any_of(result.attempts, &Attempt::is_lossy))
      return "wrote nothing: no allowed step was shown to be both faster and accurate enough";
    return result.attempts.empty() && result.tuning
               ? "wrote nothing: no step applies to this model"
               : "wrote nothing: no allowed step was shown to be faster";
  }
  const double ratio = std::ranges::min(result.confirmations, {}, [](const Comparison& one) {
                         return one.ratio.estimate;
                       }).ratio.estimate;
  return fmt::format("wrote {}, which is {}{} times as fast", result.written,
                     result.confirmations.size() > 1 ? "up to " : "", FormatNumber(1 / ratio));
}

std::vector<OutcomeRow> OutcomeRows(const Optimisation& result) {
  std::vector<OutcomeRow> rows;
  for (const Attempt& attempt : result.attempts) {
    if (attempt.trial.kept && !attempt.left_in_float.empty())
      rows.push_back({"in float", attempt.left_in_float});
  }
  if (!result.removed_inputs.empty()) {
    rows.push_back({"inputs", {"these weights are now constants, and no longer inputs:"}});
    rows.back().items.insert(rows.back().items.end(), result.removed_inputs.begin(),
                             result.removed_inputs.end());
  }
  if (result.budget.is_given() && !result.is_lossy && !result.written.empty())
    rows.push_back({"accuracy", {"the new model is not quantised, since no lossy step was kept"}});
  if (result.least_agreement) {
    rows.push_back(
        {"accuracy",
         {fmt::format("95% confident of at least {:.1f}% top-1 agreement on similar inputs",
                      std::floor(1000 * *result.least_agreement) / 10)}});
  }
  if (result.is_lossy && result.budget.max_error) {
    rows.push_back(
        {result.least_agreement ? "" : "accuracy",
         {fmt::format("95% confident that 95% of similar inputs have an error under {:g}",
                      *result.budget.max_error)}});
  }
  if (result.is_lossy && !result.start.phases.empty())
    rows.push_back({"", {"this bound assumes independent tokens, so it is slightly optimistic"}});
  if (const Warning* const why = WhyNoLossyStep(result))
    rows.push_back({"skipped", {why->message}});
  std::vector<std::string> flags;
  for (const Attempt& attempt : result.attempts) {
    const std::string flag = "--" + attempt.needs;
    if (WouldGain(attempt) && std::ranges::count(flags, flag) == 0) flags.push_back(flag);
  }
  if (!flags.empty())
    rows.push_back(
        {"hint", {fmt::format("adding {} may give a faster model", fmt::join(flags, " and "))}});
  if (VerdictOf(result) == Verdict::kInconclusive && result.tuning)
    rows.push_back({"unsure", {"noise may hide a small gain; raise --seconds"}});
  if (!result.tuning || result.tuning->winner.empty()) return rows;
  OutcomeRow& settings = rows.emplace_back(OutcomeRow{"settings", {result.tuning->flags}});
  for (const Comparison& one : result.tuning->confirmations) {
    const std::optional<Step>& step = one.sides[0].source.step;
    settings.items.push_back(fmt::format("{}{}{}", result.written.empty() ? "" : "a further ",
                                         FormatRatio(one.ratio),
                                         step ? " in " + step->Label() : ""));
  }
  return rows;
}

std::string RenderText(const Optimisation& result, const Style& style) {
  constexpr std::size_t kNameWidth = 30;
  const Source& source = result.start.source;
  std::string text = Title(FileTitle(source), source, style) + MachineRow(source, style) +
                     (result.start.phases.empty() ? InputRows(source, style) : "");
  const std::vector<StepRow> rows = StepRows(result);
  if (!rows.empty())
    text +=
        "\n" +
        style.Dim(Padded("tried", kNameWidth) + "time vs. the best so far (below 1 is faster)") +
        "\n";
  for (const StepRow& row : rows) {
    std::string lead = Printable(row.name);
    std::string lines;
    if (Width(lead) >= kNameWidth || row.ratios.empty())
      lines += KeepStart(std::exchange(lead, ""), style.width) + "\n";
    for (const std::string& ratio : row.ratios) {
      lines += Padded(std::exchange(lead, ""), kNameWidth) + ratio +
               (row.is_kept && &ratio == row.ratios.data() ? "  kept" : "") + "\n";
    }
    text += row.is_kept ? style.Bold(lines) : lines;
    for (const std::string& note : row.notes)
      text += style.Dim(Paragraph("    ", note, style.width, 4));
  }
  text += "\n" + style.Bold(Paragraph(Padded("verdict", 9), Conclusion(result), style.width, 4));
  for (const Comparison& one : result.confirmations) {
    if (const std::optional<Step>& step = one.sides[0].source.step)
      text += Row("phase", {step->Label()}, style);
    text += Row("retest", Evidence(one), style, 2) + Row("effect", DescribeFigures(one), style, 3);
  }
  if (result.outputs) text += Row("outputs", DescribeOutputs(*result.outputs, Printable), style, 4);
  for (OutcomeRow& row : OutcomeRows(result)) {
    // A lone sentence wraps between its words.
    if (row.items.size() == 1) {
      text += Paragraph(Padded(row.label, 9), row.items[0], style.width, SIZE_MAX);
      continue;
    }
    std::ranges::transform(row.items, row.items.begin(), Printable);
    text += Row(row.label, row.items, style, 4);
  }
  if (!result.tuning || result.tuning->winner.empty()) return text;
  text += "\n";
  for (const std::string& line : result.tuning->code) text += Printable(line) + "\n";
  return text;
}

}  // namespace opmeter
