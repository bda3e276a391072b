// Findings about one phase of a decoder.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/findings/survey.h"
#include "core/profile/work.h"

namespace opmeter::findings {
namespace {

// The command that compares the model with itself with `option` on. Empty if the runtime has no
// such option.
std::vector<std::string> AgainstSwitchedOn(const Survey& survey, std::string_view option) {
  if (option.empty()) return {};
  return survey.Compare({fmt::format("--b-{}", option), "on"}, option);
}

void LookAtOutputProjection(Survey& survey, const OperatorSummary& op) {
  constexpr double kLarge = 0.15;
  constexpr double kFewBits = 6;
  const GenerationAdvice& advice = survey.summary.source.traits->generation;
  Selection all = survey.Select([&](const OperatorSummary& one) { return &one == &op; });
  const std::vector<Operands>& operands = survey.profile.operators[op.id].operands;
  const Operand logits = operands.empty() ? Operand() : work::At(operands[0].outputs, 0);
  const double positions = work::Elements(logits) / work::Size(logits, -1);
  // An unknown number of positions (NaN) also takes this branch, and raises no finding.
  if (positions != 1 && survey.summary.source.step.value_or(Step()).phase == Phase::kPrefill) {
    if (!(positions > 1) || all.share < kWorthwhile || advice.to_keep_last_logits.empty()) return;
    const std::string message = fmt::format(
        "{} computes logits for all {:.0f} positions of the prompt, which takes {}, and generating "
        "needs only the last",
        op.label, positions, survey.Describe(all.share));
    all.time = std::chrono::round<Nanos>(all.time * (1 - 1 / positions));
    all.share *= 1 - 1 / positions;
    return survey.Add({"prompt_logits", message, std::string(advice.to_keep_last_logits)}, all);
  }
  if (all.share < kLarge) return;
  // For one position, each weight is two FLOPs.
  const double bits =
      op.cost && positions == 1 ? 16 * op.cost->work.bytes / op.cost->work.flops : work::kUnknown;
  survey.Add(
      {"output_projection",
       fmt::format("The output projection, {}, takes {}{}", op.label, survey.Describe(all.share),
                   bits > 0 ? fmt::format(", at {:.1f} bits per weight", bits) : ""),
       !(bits > kFewBits) || advice.to_quantise_output.empty()
           ? "The projection has a row for each vocabulary token, so trimming the vocabulary to "
             "your languages shrinks it."
           : fmt::format("{}, and check the result with `opmeter compare --text`.",
                         advice.to_quantise_output)},
      all);
}

void LookAtCache(Survey& survey, const CacheFacts& cache) {
  const GenerationAdvice& advice = survey.summary.source.traits->generation;
  Finding finding = {
      "cache_copied", "Each step copies the KV cache, which grows with the context",
      std::string(cache.can_be_in_place ? advice.to_share_cache : advice.to_allow_shared_cache)};
  if (cache.can_be_in_place) finding.command = AgainstSwitchedOn(survey, advice.cache_option);
  // A fused attention makes the copy itself, so the copy's time is not known apart.
  const Selection copies = survey.Select([&](const OperatorSummary& op) {
    const std::vector<SourceNodeId>& nodes = survey.profile.operators[op.id].source_nodes;
    return op.type == "Concat" && !nodes.empty() &&
           std::ranges::any_of(survey.profile.source_nodes[nodes[0]].inputs,
                               [](const std::string& name) { return name.starts_with("past"); });
  });
  if (copies.rows.empty()) {
    survey.found.push_back(std::move(finding));
  } else {
    survey.Add(std::move(finding), copies);
  }
}

void LookAtAttention(Survey& survey, const Generation& generation) {
  const std::vector<OperatorSummary>& operators = survey.summary.operators;
  const GenerationAdvice& advice = survey.summary.source.traits->generation;
  const Selection parts = survey.Select([&](const OperatorSummary& op) {
    return std::ranges::binary_search(generation.attention, &op - operators.data());
  });
  if (parts.share < kWorthwhile || advice.to_fuse_attention.empty() ||
      std::ranges::count(operators, "attention", &OperatorSummary::family) > 0)
    return;
  survey.Add(
      {"unfused_attention",
       fmt::format("Attention runs as separate operators, which take {}: {}",
                   survey.Describe(parts.share), survey.TypesOf(parts.rows)),
       std::string(advice.to_fuse_attention), AgainstSwitchedOn(survey, advice.attention_option)},
      parts);
}

}  // namespace

void LookAtDecoder(Survey& survey) {
  const std::optional<Generation>& generation = survey.summary.generation;
  const std::optional<Step>& step = survey.summary.source.step;
  if (!generation || !step) return;
  if (const std::optional<std::size_t> row = generation->output_projection)
    LookAtOutputProjection(survey, survey.summary.operators[*row]);
  if (step->phase == Phase::kDecode && step->cache && !step->cache->is_in_place)
    LookAtCache(survey, *step->cache);
  LookAtAttention(survey, *generation);
}

}  // namespace opmeter::findings
