// Findings about what `opmeter optimize` would try.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/findings/survey.h"
#include "core/profile/words.h"

namespace opmeter::findings {
namespace {

void LookForPatterns(Survey& survey) {
  std::map<std::string_view, Nanos> times;
  const Selection all = survey.Select([&](const OperatorSummary& op) {
    const std::string_view pattern = PatternOf(survey.profile, survey.profile.operators[op.id]);
    if (pattern.empty() || !survey.IsTimed(op)) return false;
    times[pattern] += op.TimeOn(survey.summary.clock);
    return true;
  });
  if (all.share < kWorthwhile) return;
  std::vector<std::string_view> names(std::views::keys(times).begin(),
                                      std::views::keys(times).end());
  std::ranges::stable_sort(names, std::greater(), [&](std::string_view one) { return times[one]; });
  survey.Add({"rewritable",
              fmt::format("Operators that an exact rewrite would replace take {}: {}",
                          survey.Describe(all.share), fmt::join(names, ", ")),
              "`opmeter optimize` times each rewrite, checks the outputs, and keeps the rewrites "
              "that are faster.",
              survey.Optimize({})},
             all);
}

void LookForFloatProducts(Survey& survey) {
  constexpr double kLarge = 0.5;
  // int8 has not been seen to take less than this share of float's time.
  constexpr double kLeastLeft = 0.25;
  // In a shorter call, converting costs as much as int8 saves.
  constexpr MeanNanos kLongEnough = std::chrono::microseconds(50);
  Selection all = survey.Select([&](const OperatorSummary& op) {
    const Operator& row = survey.profile.operators[op.id];
    if (row.source_nodes.empty() || op.backend != "CPU" || op.self < op.calls * kLongEnough)
      return false;
    const SourceNode& main = survey.profile.source_nodes[row.source_nodes[0]];
    return IsIn(" Conv Gemm LSTM MatMul ", main.type) && !main.weights.empty() &&
           !main.has_quantised_weights;
  });
  if (all.share < kLarge) return;
  const std::string message =
      fmt::format("Matrix products and convolutions with float weights take {}, in {}",
                  survey.Describe(all.share), survey.TypesOf(all.rows));
  all.time = std::chrono::round<Nanos>(all.time * (1 - kLeastLeft));
  all.share *= 1 - kLeastLeft;
  const bool is_decoder = survey.summary.source.step.has_value();
  const bool has_samples =
      std::ranges::any_of(survey.summary.source.flags,
                          [](const Setting& flag) { return IsIn(" inputs text ", flag.name); });
  std::vector<std::string> budget = {"--max-error", "0.01"};
  if (is_decoder) budget = {"--min-agreement", "90%", "--allow-runtime-ops"};
  const std::string step =
      fmt::format("{} may be faster. ", is_decoder ? "Fewer bits" : "int8") +
      (has_samples ? "Give `opmeter optimize` an accuracy budget that suits your needs."
                   : fmt::format("To try that, give `opmeter optimize` real {} {}.",
                                 is_decoder ? "text and an accuracy budget: --text FILE"
                                            : "samples and an accuracy budget: --inputs DIR",
                                 fmt::join(budget, " "))) +
      (is_decoder ? ""
                  : " A budget needs a hundred samples or so. For class scores, use "
                    "--min-agreement 97% instead.");
  if (!has_samples) budget.clear();
  survey.Add({"float_weights", message, step, survey.Optimize(budget, !has_samples && !is_decoder)},
             all);
}

}  // namespace

void LookAtRewrites(Survey& survey) {
  if (!survey.CanOptimize()) return;
  LookForPatterns(survey);
  LookForFloatProducts(survey);
}

}  // namespace opmeter::findings
