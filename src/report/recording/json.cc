#include "report/recording/json.h"

#include <array>
#include <cmath>

#include "report/units.h"

namespace opmeter {
namespace {

Json Parsed(const std::string& text) {
  Json json = Json::parse(text, nullptr, false);
  return json.is_object() ? json : Json();
}

Json ToJson(const RecordedEvent& event) {
  Json json = {{"kind", event.kind},
               {"model", OrNull(event.model)},
               {"pid", event.pid},
               {"thread", event.thread},
               {"start_ns", event.start.count()},
               {"duration_ns", event.duration.count()}};
  if (event.kind == "run") {
    json.update({{"shape", event.name}, {"session", event.metadata1}, {"number", event.metadata2}});
  } else {
    json.update({{"name", event.name},
                 {"type", event.type},
                 {"metadata", {event.metadata1, event.metadata2}}});
  }
  return json;
}

Json ToJson(const std::vector<RecordedEvent>& events) {
  return ListOf(events, [](const RecordedEvent& event) { return ToJson(event); });
}

Json ToJson(const RecordedErrors& errors) {
  Json counts = Json::object();
  for (const auto& [type, error] : errors) counts[type] = error.count;
  return counts;
}

Json ToJson(const SlowRun& slow) {
  Json run = ToJson(slow.run);
  run.update({{"start_unix_ns", slow.start_unix_ns},
              {"whole", slow.is_whole},
              {"memory_bytes", OrNull(slow.memory_bytes)},
              {"other_runs", slow.context ? Json(slow.context->other_runs) : Json()},
              {"new_shape", slow.context ? Json(slow.context->is_new_shape) : Json()},
              {"events", ToJson(slow.events)}});
  return run;
}

Json ToJson(const RecordedProcess& process) {
  // Indexed by State.
  constexpr std::array kStates = {"closed", "live", "unclosed"};
  Json json = Parsed(process.facts);
  json.update({{"state", kStates[static_cast<std::size_t>(process.state)]},
               {"signal", process.signal == 0 ? Json() : Json(SignalName(process.signal))},
               {"peak_memory_bytes", OrNull(process.peak_bytes)},
               {"memory", ListOf(process.resident_bytes,
                                 [](const auto& point) -> Json {
                                   return {{"at_ns", point.first.count()},
                                           {"resident_bytes", point.second}};
                                 })},
               {"start_unix_ns", process.start_unix_ns},
               {"latest_ns", process.latest.count()},
               {"latest_unix_ns", process.latest_unix_ns},
               {"front_ends", process.front_ends},
               {"events",
                {{"kept", process.kept},
                 {"overwritten", process.overwritten},
                 {"dropped", process.dropped},
                 {"unnamed", process.unnamed}}},
               {"running", ListOf(process.running,
                                  [](const RunningEvent& one) {
                                    Json event = ToJson(one.event);
                                    event["after"] = OrNull(one.after);
                                    return event;
                                  })},
               {"stages", ListOf(process.stages,
                                 [](const RecordedStage& stage) -> Json {
                                   return {{"name", stage.name},
                                           {"type", stage.type},
                                           {"calls", stage.calls},
                                           {"total_ns", stage.total.count()}};
                                 })},
               {"sessions", process.sessions},
               {"errors", ToJson(process.errors)},
               {"log", ListOf(process.log, Parsed)},
               {"log_lost", process.log_lost}});
  return json;
}

Json ToJson(const RecordedShape& shape, Json names) {
  names.update(
      {{"elements", shape.name == kOtherShapes ? Json() : Json(shape.elements)},
       {"runs", shape.runs.total()},
       {"sampled", shape.runs.sampled},
       {"failed", shape.runs.failed},
       {"total_ns", std::llround(std::min<MeanNanos>(shape.runs.time, kMaxTimestamp).count())},
       {"latency_ns", ToJson(shape.runs.latency)},
       {"memory_bytes", OrNull(shape.memory_bytes)}});
  return names;
}

}  // namespace

Json ToJson(const Recorded& recorded) {
  constexpr std::size_t kMostBands = 16;
  Json raised_peak = recorded.raised_peak ? ToJson(*recorded.raised_peak) : Json();
  if (recorded.raised_peak) raised_peak["peak_rise_bytes"] = recorded.peak_rise_bytes;
  return {{"process", ToJson(*recorded.process)},
          {"processes",
           ListOf(recorded.processes, [](const auto& process) { return ToJson(*process); })},
          {"model", Parsed(recorded.facts)},
          {"total_ns", recorded.time_in_runs().count()},
          {"wall_share", OrNull(recorded.wall_share())},
          {"sampled_runs", recorded.runs.sampled},
          {"operator_run_ns", OrNull(recorded.operator_run)},
          {"shapes", ListOf(recorded.shapes,
                            [](const RecordedShape& shape) {
                              return ToJson(
                                  shape, {{"shape", shape.name}, {"size_class", shape.is_class}});
                            })},
          {"by_size", ListOf(SizeBands(recorded, kMostBands),
                             [](const SizeBand& band) {
                               return ToJson(band.all, {{"from", band.least->example},
                                                        {"to", band.most->example}});
                             })},
          {"sampled", ToJson(recorded.sampled)},
          {"slowest", ListOf(recorded.slowest, [](const SlowRun& slow) { return ToJson(slow); })},
          {"after_slow_run", recorded.after_slow_run ? ToJson(*recorded.after_slow_run) : Json()},
          {"raised_peak", raised_peak},
          {"sessions", ListOf(recorded.sessions,
                              [](const RecordedSession& one) -> Json {
                                return {{"id", one.id},
                                        {"pid", one.pid},
                                        {"created_unix_ns", one.created_unix_ns},
                                        {"load_ns", OrNull(one.load)},
                                        {"load_memory_bytes", OrNull(one.load_bytes)},
                                        {"runs", one.runs},
                                        {"total_ns", one.time.count()},
                                        {"closed", one.closed},
                                        {"inherited", one.inherited}};
                              })},
          {"errors", ToJson(recorded.errors)}};
}

}  // namespace opmeter
