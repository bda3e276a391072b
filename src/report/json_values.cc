#include "report/json_values.h"

#include <array>

namespace opmeter {

std::string Dump(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

void AddResult(Json& all, Json result, const Source& source, const Json& figures) {
  if (all.empty() || !IsLaterPhase(source)) {
    all.push_back(result);
    all.back()["generation"] = nullptr;
  }
  if (!source.step) return;
  Json phase = {{"name", NameOf(source.step->phase)},
                {"context", OrNull(source.step->context)},
                {"tokens", source.step->tokens}};
  phase.update(figures);
  result.erase("schema");
  phase.update(result);
  all.back()["generation"]["phases"].push_back(std::move(phase));
}

const char* LinkName(Link link) {
  // Indexed by Link.
  constexpr std::array kLinks = {"unknown", "linked", "ambiguous", "inserted"};
  return kLinks[static_cast<std::size_t>(link)];
}

Json ToJson(const LatencyFigures& latency) {
  return {{"first", OrNull(latency.first)},   {"mean", OrNull(latency.mean)},
          {"median", OrNull(latency.median)}, {"p90", OrNull(latency.p90)},
          {"p99", OrNull(latency.p99)},       {"max", OrNull(latency.max)}};
}

Json ToJson(const ProcessorState& processor) {
  const std::optional<std::string>& cause = processor.slowed_by;
  return {{"governor", OrNull(processor.governor)},
          {"celsius", processor.celsius ? Json(*processor.celsius) : Json()},
          {"throttled", cause ? Json(!cause->empty()) : Json()},
          {"throttled_by", OrNull(cause.value_or(""))}};
}

Json ToJson(const Source& source) {
  Json settings = Json::object();
  for (const auto& [name, value] : source.settings) settings[name] = value;
  Json inputs = Json::array();
  for (const InputFacts& input : source.inputs) {
    inputs.push_back({{"name", input.name},
                      {"type", input.type},
                      {"shape", input.shape},
                      {"values", input.values}});
  }
  return {{"format", source.format},
          {"runtime_version", OrNull(source.runtime_version)},
          {"file", OrNull(source.file)},
          {"model", OrNull(source.model)},
          {"model_hash", OrNull(source.model_hash)},
          {"machine", OrNull(source.machine)},
          {"target", OrNull(source.target)},
          {"processor", ToJson(source.processor)},
          {"settings", settings},
          {"inputs", inputs},
          {"dims", source.dimensions},
          {"guessed", source.guessed},
          {"workload", OrNull(source.workload)}};
}

Json ToJson(const std::vector<Warning>& warnings) {
  Json all = Json::array();
  for (const auto& [code, message] : warnings)
    all.push_back({{"code", code}, {"message", message}});
  return all;
}

}  // namespace opmeter
