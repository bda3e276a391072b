#include "report/compare/json.h"

#include <array>

#include "report/compare/words.h"
#include "report/memory.h"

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
      {"a_queues_only", group.queues_only[0]},
      {"b_queues_only", group.queues_only[1]},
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
    const Agreement classes = one.agreement.value_or(Agreement());
    const bool has_classes = has_figures && classes.samples > 0;
    shared.push_back({{"name", one.name},
                      {"largest_error", has_figures ? Json(one.largest_error) : Json()},
                      {"cosine", has_figures ? Json(one.least_cosine) : Json()},
                      {"top1_agreement", has_classes ? Json(classes.top1()) : Json()},
                      {"top5_agreement", has_classes ? OrNull(classes.top5()) : Json()},
                      {"kl_divergence", OrNull(one.divergence)},
                      {"problem", OrNull(one.problem)}});
  }
  return {{"samples", outputs.samples},
          {"generated_inputs", outputs.generated},
          {"equal", outputs.differences.AreEqual()},
          {"summary", Sentence(outputs)},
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

Json ToJson(const LayerError& layer) {
  Json json = {{"node", layer.node},
               {"tensor", layer.tensor},
               {"sqnr_db", OrNull(Decibels(layer.noise))},
               {"own_sqnr_db", OrNull(Decibels(layer.own_noise))},
               {"lost_db", layer.lost_db()}};
  json.update(ToJson(layer.times));
  return json;
}

Json ToJson(const Trial& trial, const std::vector<Step>& steps) {
  Json phases;
  for (std::size_t i = 0; i < std::min(steps.size(), trial.ratios.size()); ++i) {
    phases.push_back({{"name", NameOf(steps[i].phase)},
                      {"context", OrNull(steps[i].context)},
                      {"ratio", ToJson(trial.ratios[i])}});
  }
  return {{"name", trial.change.name},
          {"value", OrNull(trial.change.value)},
          {"ratio", trial.ratios.empty() ? Json() : ToJson(trial.ratios[0])},
          {"phases", phases},
          {"kept", trial.kept},
          {"unsure", trial.unsure},
          {"problem", OrNull(trial.problem)}};
}

Json ToJson(const std::optional<Accuracy>& accuracy) {
  if (!accuracy) return {};
  return {{"samples", accuracy->samples},
          {"error", accuracy->error},
          {"top1_agreement", OrNull(accuracy->agreement)}};
}

Json ToJson(const Attempt& attempt, const std::vector<Step>& phases) {
  Json json = ToJson(attempt.trial, phases);
  json.update({{"lossy", attempt.is_lossy},
               {"needs", attempt.needs.empty() ? Json() : Json("--" + attempt.needs)},
               {"at_stake", OrNull(attempt.at_stake)},
               {"left_in_float", attempt.left_in_float},
               {"on_trial_samples", ToJson(attempt.on_choosing)},
               {"on_unseen_samples", ToJson(attempt.on_judging)}});
  return json;
}

// A decoder's has each phase.
Json ConfirmationOf(const std::vector<Comparison>& results) {
  Json all = Json::array();
  for (const Comparison& one : results)
    AddResult(all, Judgement(one), one.sides[0].source, Json::object());
  return all.empty() ? Json() : all[0];
}

}  // namespace

Json ToJson(const Comparison& comparison, const ComparisonView& view) {
  Json json = {{"schema", kSchema}};
  json.update(Judgement(comparison));
  const std::optional<Gate> gate = view.GateOf(comparison);
  json["gate"] = gate ? Json(NameOf(*gate)) : Json();
  json["memory"] = comparison.memory ? ToJson(*comparison.memory) : Json();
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
  json["layer_errors"] = nullptr;
  if (const auto& layers = comparison.layer_errors)
    json["layer_errors"] = ListOf(*layers, [](const LayerError& one) { return ToJson(one); });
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
    const std::optional<Gate> own = view.GateOf(comparison);
    if (!own) continue;
    // A model's gate is that of its worst phase.
    gate = Worse(IsLaterPhase(source) ? gate : Gate::kPassed, *own);
    all.back()["gate"] = NameOf(gate);
  }
  return Dump(all.size() == 1 ? all[0] : all);
}

std::string RenderJson(const Optimisation& result) {
  const Tuning tuning = result.tuning.value_or(Tuning());
  Json steps =
      ListOf(result.attempts, [&](const Attempt& one) { return ToJson(one, result.start.phases); });
  for (const Trial& trial : tuning.trials) steps.push_back(ToJson(Attempt{trial}, tuning.phases));
  Json settings = Json::object();
  for (const auto& [name, value] : tuning.winner) settings[name] = value;
  const bool is_tuned = !tuning.winner.empty();
  const Json confirmation = ConfirmationOf(result.confirmations);
  return Dump({{"schema", kSchema},
               {"source", ToJson(result.start.source)},
               {"written", OrNull(result.written)},
               {"verdict", NameOf(VerdictOf(result))},
               {"ratio", confirmation.is_null() ? Json() : confirmation["ratio"]},
               {"lossy", result.is_lossy},
               {"steps", steps},
               {"outputs", result.outputs ? ToJson(*result.outputs) : Json()},
               {"removed_inputs", result.removed_inputs},
               {"least_agreement", OrNull(result.least_agreement)},
               {"confirmation", confirmation},
               {"settings", settings},
               {"settings_ratio", is_tuned ? ToJson(tuning.confirmations[0].ratio) : Json()},
               {"flags", is_tuned ? Json(tuning.flags) : Json()},
               {"code", is_tuned ? Json(tuning.code) : Json()},
               {"warnings", ToJson(result.start.warnings)}});
}

std::string RenderJson(const Tuning& tuning) {
  const Json trials =
      ListOf(tuning.trials, [&](const Trial& one) { return ToJson(one, tuning.phases); });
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
               {"confirmation", ConfirmationOf(tuning.confirmations)},
               {"winner", winner},
               {"warnings", ToJson(tuning.warnings)}});
}

}  // namespace opmeter
