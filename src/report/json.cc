#include "report/json.h"

#include <array>
#include <cmath>

#include "analysis/roofline/doubts.h"
#include "report/json_values.h"
#include "report/memory.h"
#include "report/recording/json.h"
#include "report/text.h"

namespace opmeter {
namespace {

std::string_view NameOf(Arithmetic arithmetic) {
  constexpr std::array kNames = {"float32", "float64", "float16", "int8"};
  return kNames[static_cast<std::size_t>(arithmetic)];
}

Json ToJson(const OperatorCost& cost) {
  // Indexed by Bound.
  constexpr std::array kBounds = {"compute", "memory", "dispatch"};
  const std::optional<Standing>& standing = cost.standing;
  return {
      {"bytes", cost.work.bytes},
      {"arithmetic", NameOf(cost.work.arithmetic)},
      {"flops_per_second", OrNull(cost.flops_per_second)},
      {"bytes_per_second", OrNull(cost.bytes_per_second)},
      {"bound", standing ? Json(kBounds[static_cast<std::size_t>(standing->bound)]) : Json()},
      {"roof_share", standing && !standing->is_undercounted ? Json(standing->roof_share) : Json()},
      {"headroom_ns",
       standing && KnowsHeadroom(*standing) ? Json(standing->headroom.count()) : Json()}};
}

Json ToJson(const Roof& roof) {
  Json json = {{"threads", roof.threads},
               {"instructions", roof.instructions},
               {"flops_per_second", Json::object()},
               {"bandwidth", Json::array()}};
  for (const auto& [arithmetic, rate] : roof.flops_per_second)
    json["flops_per_second"][std::string(NameOf(arithmetic))] = rate;
  for (const auto& [bytes, rate] : roof.bytes_per_second)
    json["bandwidth"].push_back({{"bytes", bytes}, {"bytes_per_second", rate}});
  return json;
}

Json ToJson(const Roofline& roofline) {
  return {{"modelled_share", roofline.modelled_share},
          {"flops", roofline.flops},
          {"bytes", roofline.bytes},
          {"bandwidth_share", OrNull(roofline.bandwidth_share)},
          {"roof", roofline.roof ? ToJson(*roofline.roof) : Json()}};
}

Json ToJson(const Finding& finding) {
  return {{"code", finding.code},
          {"message", finding.message},
          {"next_step", finding.next_step},
          {"command", OrNull(ShellLine(finding.command))},
          {"at_stake_ns", OrNull(finding.at_stake)},
          {"operators", finding.operators}};
}

Json ToJson(const OperatorSummary& op) {
  Json kernels = Json::array();
  for (const auto& [name, family, time] : op.kernels)
    kernels.push_back({{"name", name}, {"family", family}, {"device_ns", time.count()}});
  return {
      {"name", op.name},
      {"type", OrNull(op.type)},
      {"family", op.family},
      {"backend", OrNull(op.backend)},
      {"precision", OrNull(op.precision)},
      {"calls", op.calls == std::floor(op.calls) ? Json(std::llround(op.calls)) : Json(op.calls)},
      {"self_ns", op.self.count()},
      {"total_ns", op.total.count()},
      {"raw_ns", OrNull(op.raw)},
      {"device_ns", OrNull(op.device)},
      {"label", op.label},
      {"kernels", std::move(kernels)},
      {"share", op.share},
      {"source_nodes", op.source_nodes},
      {"inserted", op.link == Link::kInserted},
      {"link", LinkName(op.link)},
      {"scope", op.scope ? Json(*op.scope) : Json()},
      {"flops", op.cost ? Json(op.cost->work.flops) : Json()},
      {"roofline", op.cost ? ToJson(*op.cost) : Json()}};
}

Json ToJson(const FoldedLayer& layer) {
  return {
      {"pattern", layer.sum.label},        {"count", layer.members.size()},
      {"self_ns", layer.sum.time.count()}, {"share", layer.sum.share},
      {"operators", layer.members},        {"differs", layer.odd ? Json(layer.odd->row) : Json()}};
}

Json FiguresOfPhase(const Summary& summary) {
  const Generation figures = summary.generation.value_or(Generation());
  const std::optional<CacheFacts> cache = summary.source.step.value_or(Step()).cache;
  return {{"tokens_per_second", OrNull(figures.tokens_per_second)},
          {"attention_share", OrNull(figures.attention_share)},
          {"cache_bytes", cache ? Json(cache->bytes) : Json()},
          {"cache_in_place", cache ? Json(cache->is_in_place) : Json()}};
}

}  // namespace

Json ToJson(const Summary& summary) {
  const std::optional<Spread>& spread = summary.spread;
  const std::optional<Resources>& cost = summary.resources;
  Json json = {
      {"schema", kSchema},
      {"source", ToJson(summary.source)},
      {"runs",
       {{"total", OrNull(summary.runs.total)},
        {"used", OrNull(summary.runs.used)},
        {"failed", OrNull(summary.runs.failed)}}},
      {"latency_ns", ToJson(summary.latency)},
      {"median_uncertainty", spread ? OrNull(spread->uncertainty) : Json()},
      {"histogram", nullptr},
      {"load_ns", cost ? Json(cost->load.count()) : Json()},
      {"runs_per_second", cost ? Json(cost->runs_per_second) : Json()},
      {"cpu_ns", cost ? Json(cost->cpu_per_run.count()) : Json()},
      {"peak_memory_bytes", cost               ? Json(cost->peak_memory_bytes)
                            : summary.recorded ? OrNull(summary.recorded->peak_bytes())
                                               : Json()},
      {"profiler", nullptr},
      {"linked_share", OrNull(summary.linked_share)},
      {"clock", summary.clock == Clock::kDevice ? "device" : "host"},
      {"operators", Json::array()},
      {"layers", ListOf(summary.layers, [](const FoldedLayer& one) { return ToJson(one); })},
      {"unattributed_ns", OrNull(summary.unattributed)},
      {"partitions", Json::array()},
      {"fallback", nullptr},
      {"recording", summary.recorded && !summary.generation ? ToJson(*summary.recorded) : Json()},
      {"memory", summary.memory ? ToJson(*summary.memory) : Json()},
      {"roofline", summary.roofline ? ToJson(*summary.roofline) : Json()},
      {"findings", Json::array()},
      {"warnings", ToJson(summary.warnings)}};
  if (spread) {
    json["histogram"] = {{"low_ns", spread->histogram.low.count()},
                         {"high_ns", spread->histogram.high.count()},
                         {"counts", spread->histogram.counts}};
  }
  if (const std::optional<ProfilerCost>& profiler = summary.profiler) {
    json["profiler"] = {{"runs", profiler->runs},
                        {"overhead", profiler->overhead},
                        {"removed_per_call_ns", profiler->removed_per_call.count()},
                        {"sampled_time_share", OrNull(profiler->sampled_share)}};
  }
  for (const Partition& part : summary.partitions) {
    json["partitions"].push_back({{"backend", part.backend},
                                  {"operators", part.operators},
                                  {"self_ns", part.time.count()},
                                  {"first", part.first},
                                  {"last", part.last}});
  }
  if (const std::optional<Fallback>& fallback = summary.fallback) {
    json["fallback"] = {
        {"from", fallback->backend},
        {"operators", fallback->operators.operators},
        {"self_ns", fallback->operators.time.count()},
        {"types", fallback->types},
        {"copies_ns", fallback->copies.time.count()},
        {"dispatch_ns",
         fallback->dispatch.operators > 0 ? Json(fallback->dispatch.time.count()) : Json()}};
  }
  for (const OperatorSummary& op : summary.operators) json["operators"].push_back(ToJson(op));
  for (const Finding& finding : summary.findings) json["findings"].push_back(ToJson(finding));
  return json;
}

std::string RenderJson(std::span<const Summary> summaries, bool always_array) {
  Json all = Json::array();
  for (const Summary& summary : summaries)
    AddResult(all, ToJson(summary), summary.source, FiguresOfPhase(summary));
  return Dump(all.size() == 1 && !always_array ? all[0] : all);
}

std::string RenderJson(const Diagnosis& diagnosis) {
  Json runtimes = Json::array();
  for (const RuntimeDiagnosis& runtime : diagnosis.runtimes) {
    runtimes.push_back({{"name", runtime.name},
                        {"problem", OrNull(runtime.problem)},
                        {"version", OrNull(runtime.version)},
                        {"library", OrNull(runtime.library)},
                        {"found_in", OrNull(runtime.found_in)},
                        {"backends", runtime.backends},
                        {"devices", runtime.devices},
                        {"unusable", runtime.unusable},
                        {"plugins", runtime.plugins}});
  }
  return Dump({{"schema", kSchema},
               {"machine", diagnosis.machine},
               {"target", OrNull(diagnosis.target)},
               {"processor", ToJson(diagnosis.processor)},
               {"agents", diagnosis.agents},
               {"runtimes", runtimes}});
}

}  // namespace opmeter
