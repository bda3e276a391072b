#include "report/compare/json.h"

#include <array>

#include "report/compare/words.h"

namespace opmeter {
namespace {

using opmeter::ToJson;

Json ToJson(const Ratio& ratio) {
  return {{"estimate", ratio.estimate}, {"low", OrNull(ratio.low)}, {"high", OrNull(ratio.high)}};
}

Json ToJson(const Both<Nanos>& times) {
  return {{"a_ns", times[0].count()},
          {"b_ns", times[1].count()},
          {"delta_ns", (times[1] - times[0]).count()}};
}

Json ToJson(const SideFacts& side) {
  return {{"source", ToJson(side.source)},
          {"processes", side.processes},
          {"judged_ns", OrNull(side.judged)},
          {"load_ns", OrNull(side.load)},
          {"first_ns", OrNull(side.first_run)},
          {"cpu_ns", OrNull(side.cpu_per_run)},
          {"peak_memory_bytes", OrNull(side.peak_memory_bytes)}};
}

Json ChangeOf(const OperatorGroup& group) {
  Json json = ToJson(group.times);
  json["low_ns"] = group.interval ? Json(group.interval->low.count()) : Json();
  json["high_ns"] = group.interval ? Json(group.interval->high.count()) : Json();
  json["significant"] = OrNull(group.significant);
  return json;
}

Json ToJson(const OperatorGroup& group) {
  // Indexed by MatchedBy.
  constexpr std::array kWays = {"name", "tensor", "structure", "family"};
  const auto names = [](const std::vector<SourceNode>& nodes) {
    Json all = Json::array();
    for (const SourceNode& node : nodes) all.push_back(node.name);
    return all;
  };
  Json json = {
      {"label", group.label},
      {"a", group.names[0]},
      {"b", group.names[1]},
      {"a_types", group.types[0]},
      {"b_types", group.types[1]},
      {"a_nodes", names(group.nodes[0])},
      {"b_nodes", names(group.nodes[1])},
      {"matched_by",
       group.by == MatchedBy::kNothing ? Json() : Json(kWays[static_cast<std::size_t>(group.by)])}};
  json.update(ChangeOf(group));
  return json;
}

Json ToJson(const QuantisationAdvice& advice) {
  // Indexed by QuantisationCause.
  constexpr std::array kCauses = {"integer_convolution", "unfused_pairs", "no_int8_dot_products",
                                  "conversions"};
  Json slower = Json::array();
  for (const Exclusion& one : advice.exclusions) {
    slower.push_back({{"nodes", one.nodes},
                      {"gain_ns", one.gain.count()},
                      {"cause", kCauses[static_cast<std::size_t>(one.cause)]}});
  }
  return {{"side", advice.side == 0 ? "a" : "b"},
          {"nodes_to_exclude", NodesToExclude(advice)},
          {"gain_ns", advice.gain.count()},
          {"slower", slower}};
}

Json ToJson(const OutputComparison& outputs) {
  Json shared = Json::array();
  for (const OutputDifference& one : outputs.differences.shared) {
    const bool has_figures = one.problem.empty();
    shared.push_back(
        {{"name", one.name},
         {"largest_error", has_figures ? Json(one.largest_error) : Json()},
         {"cosine", has_figures ? Json(one.least_cosine) : Json()},
         {"top1_agreement", one.next_tokens ? Json(one.next_tokens->agreement()) : Json()},
         {"kl_divergence", one.next_tokens ? Json(one.next_tokens->divergence()) : Json()},
         {"problem", OrNull(one.problem)}});
  }
  return {{"samples", outputs.samples},
          {"generated_inputs", outputs.generated},
          {"shared", shared},
          {"only_a", outputs.differences.only_a},
          {"only_b", outputs.differences.only_b}};
}

Json Judgement(const Comparison& comparison) {
  return {{"verdict", NameOf(comparison.verdict)},
          {"ratio", ToJson(comparison.ratio)},
          {"metric", comparison.is_of_runs ? NameOf(comparison.metric) : comparison.basis},
          {"callers", comparison.callers},
          {"threshold", comparison.threshold},
          {"a", ToJson(comparison.sides[0])},
          {"b", ToJson(comparison.sides[1])},
          {"outputs", comparison.outputs ? ToJson(*comparison.outputs) : Json()}};
}

Json ToJson(const ShapeMix& mix) {
  Json shapes = Json::array();
  for (const ShapeChange& row : mix.shapes) {
    shapes.push_back({{"shape", row.shape},
                      {"a_share", row.shares[0]},
                      {"b_share", row.shares[1]},
                      {"a_ns", OrNull(row.judged[0])},
                      {"b_ns", OrNull(row.judged[1])}});
  }
  return {{"overall", mix.overall},
          {"overall_metric", mix.overall_metric},
          {"effect", OrNull(mix.effect)},
          {"like_share", mix.like_share},
          {"shapes", shapes}};
}

}  // namespace

Json ToJson(const Comparison& comparison, const ComparisonView& view) {
  Json json = {{"schema", kSchema}};
  json.update(Judgement(comparison));
  json["gate"] = view.gate ? Json(NameOf(CheckGate(comparison.ratio, *view.gate))) : Json();
  json["changes"] = Json::array();
  for (const auto& [what, values] : comparison.changes)
    json["changes"].push_back({{"name", what}, {"a", OrNull(values[0])}, {"b", OrNull(values[1])}});
  json["whole"] = ToJson(comparison.whole);
  json["whole"]["basis"] = comparison.basis;
  json["unattributed"] = ToJson(comparison.unattributed);
  json["matched_share"] = OrNull(comparison.matched_share);
  json["groups"] = Json::array();
  for (const OperatorGroup& group : comparison.groups) json["groups"].push_back(ToJson(group));
  json["layers"] = ListOf(comparison.layers, [](const OperatorGroup& layer) {
    Json row = {{"pattern", layer.label}, {"count", layer.blocks}};
    row.update(ChangeOf(layer));
    return row;
  });
  json["quantisation"] = comparison.advice ? ToJson(*comparison.advice) : Json();
  json["mix"] = comparison.mix ? ToJson(*comparison.mix) : Json();
  json["warnings"] = ToJson(comparison.warnings);
  return json;
}

std::string RenderJson(std::span<const Comparison> comparisons, const ComparisonView& view) {
  Json all = Json::array();
  Gate gate{};
  for (const Comparison& comparison : comparisons) {
    const Source& source = comparison.sides[0].source;
    AddResult(all, ToJson(comparison, view), source, Json::object());
    if (!view.gate) continue;
    // A model's gate is that of its worst phase.
    const Gate own = CheckGate(comparison.ratio, *view.gate);
    if (!IsLaterPhase(source) || gate == Gate::kPassed || own == Gate::kFailed) gate = own;
    all.back()["gate"] = NameOf(gate);
  }
  return Dump(all.size() == 1 ? all[0] : all);
}

std::string RenderJson(const Tuning& tuning) {
  Json trials = Json::array();
  for (const Trial& trial : tuning.trials) {
    Json phases;
    for (std::size_t i = 0; i < std::min(tuning.phases.size(), trial.ratios.size()); ++i) {
      phases.push_back({{"name", NameOf(tuning.phases[i].phase)},
                        {"context", OrNull(tuning.phases[i].context)},
                        {"ratio", ToJson(trial.ratios[i])}});
    }
    trials.push_back({{"name", trial.change.name},
                      {"value", trial.change.value},
                      {"ratio", trial.ratios.empty() ? Json() : ToJson(trial.ratios[0])},
                      {"phases", phases},
                      {"kept", trial.kept},
                      {"unsure", trial.unsure},
                      {"problem", OrNull(trial.problem)}});
  }
  Json confirmation = Json::array();
  for (const Comparison& one : tuning.confirmations)
    AddResult(confirmation, Judgement(one), one.sides[0].source, Json::object());
  Json winner;
  if (!tuning.winner.empty()) {
    for (const auto& [name, value] : tuning.winner) winner["settings"][name] = value;
    winner["flags"] = tuning.flags;
    winner["code"] = tuning.code;
  }
  return Dump({{"schema", kSchema},
               {"source", ToJson(tuning.source)},
               {"metric", NameOf(tuning.metric)},
               {"callers", tuning.callers},
               {"trials", trials},
               {"confirmation", confirmation.empty() ? Json() : confirmation[0]},
               {"winner", winner},
               {"warnings", ToJson(tuning.warnings)}});
}

}  // namespace opmeter
