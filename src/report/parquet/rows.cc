#include "report/parquet/rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/profile/recorded.h"
#include "core/tensor/tensor.h"
#include "report/json_values.h"

namespace opmeter::parquet {
namespace {

// So that a query can add up half a million sessions in 64 bits.
constexpr std::uint64_t kMostRuns = std::uint64_t{1} << 44;

std::string OneLine(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json ObjectIn(const std::string& text) {
  const Json json = Json::parse(text, nullptr, false);
  return json.is_object() ? json : Json::object();
}

Json TextIn(const Json& facts, const char* key) {
  const auto found = facts.find(key);
  return found != facts.end() && found->is_string() ? OrNull(found->get<std::string>()) : Json();
}

// As text, which every engine can group by.
Json Packed(const Json& value) { return value.empty() ? Json() : Json(OneLine(value)); }

bool CountsArePossible(const Profile& profile) {
  if (profile.aggregates && profile.aggregates->runs.value_or(0) > kMostRuns) return false;
  if (profile.measurement) return profile.measurement->warmup_runs <= kMostRuns;
  if (!profile.is_recording()) return true;
  std::uint64_t total = 0;
  const auto add = [&](std::uint64_t count) { total += std::min(count, kMostRuns + 1); };
  for (const RecordedShape& shape : profile.recorded->shapes) {
    const RecordedRuns& runs = shape.runs;
    add(runs.sampled);
    add(runs.failed);
    for (const auto& [start, bucket] : runs.timed.buckets) add(bucket.count);
    if (total > kMostRuns) return false;
  }
  return true;
}

// As a recording has it.
std::string ShapeOf(const std::vector<InputFacts>& inputs) {
  std::vector<std::string> shapes;
  shapes.reserve(inputs.size());
  for (const InputFacts& input : inputs) shapes.push_back(FormatShape(input.shape));
  return fmt::format("{}", fmt::join(shapes, ", "));
}

void AddRecordedFacts(const Recorded& recorded, Json& row) {
  const RecordedProcess& process = *recorded.process;
  const Json host = ObjectIn(process.facts);
  const Json model = ObjectIn(recorded.facts);
  const auto loaded = std::ranges::find_if(
      recorded.sessions, [](const RecordedSession& one) { return one.load.has_value(); });
  // The reader's "model 1" is a place in one file, and says nothing across processes.
  if (recorded.model > 1) row["model"] = TextIn(model, "path");
  if (row["runtime"] == "opr") row["runtime"] = nullptr;
  if (row["hardware"] == "unknown") row["hardware"] = nullptr;
  row.update({{"model_hash", OrNull(recorded.hash)},
              {"model_metadata", Packed(model.value("metadata", Json()))},
              {"providers", Packed(model.value("providers", Json()))},
              {"host", OrNull(process.host)},
              {"program", OrNull(process.program)},
              {"system", TextIn(host, "system")},
              {"start_unix_ns", process.start_unix_ns},
              {"latest_unix_ns", process.latest_unix_ns},
              {"main_shape", recorded.shapes.empty() ? Json() : OrNull(recorded.shapes[0].name)},
              {"load_ns", loaded == recorded.sessions.end() ? Json() : OrNull(loaded->load)},
              {"sampled_runs", recorded.runs.sampled}});
}

Json SessionRow(const Profile& profile, const Summary& summary) {
  const Source& source = profile.source;
  std::vector<Setting> sorted = source.settings;
  std::ranges::stable_sort(sorted, {}, &Setting::name);
  Json settings = Json::object();
  for (const auto& [name, value] : sorted) settings[name] = value;
  Json row = {{"recorded", profile.is_recording()},
              {"file", OrNull(source.file)},
              {"process", OrNull(source.process)},
              {"model", OrNull(source.model)},
              {"model_hash", OrNull(source.model_hash)},
              {"runtime", OrNull(source.format)},
              {"runtime_version", OrNull(source.runtime_version)},
              {"settings", Packed(settings)},
              {"hardware", OrNull(source.machine)},
              {"main_shape", OrNull(ShapeOf(source.inputs))},
              {"load_ns", summary.resources ? Json(summary.resources->load.count()) : Json()},
              {"runs", OrNull(summary.runs.total)},
              {"used_runs", OrNull(summary.runs.used)},
              {"failed_runs", OrNull(summary.runs.failed)},
              {"operator_runs", profile.aggregates ? OrNull(profile.aggregates->runs)
                                                   : Json(summary.used_runs.size())},
              {"unattributed_ns", OrNull(summary.unattributed)},
              {"warnings", Json::array()}};
  const Json latency = ToJson(summary.latency);
  for (const auto& figure : latency.items()) row[figure.key() + "_ns"] = figure.value();
  for (const Warning& warning : summary.warnings) {
    // This warning is about the folder, and not the profile.
    if (warning.code != "file_skipped") row["warnings"].push_back(warning.code);
  }
  if (profile.recorded) AddRecordedFacts(*profile.recorded, row);
  return row;
}

Json RunRow(const char* kind, const std::string& shape, std::uint64_t count) {
  return {{"kind", kind}, {"shape", OrNull(shape)}, {"count", count}};
}

Json SingleRun(const char* kind, const std::string& shape, std::uint64_t number,
               std::optional<Nanos> length) {
  Json row = RunRow(kind, shape, 1);
  row.update({{"number", number}, {"low_ns", OrNull(length)}, {"high_ns", OrNull(length)}});
  return row;
}

Json RunRows(const Recorded& recorded) {
  Json rows = Json::array();
  for (const RecordedShape& one : recorded.shapes) {
    const std::string& shape = one.name;
    const RecordedRuns& runs = one.runs;
    const Nanos most = runs.timed.most;
    const Nanos least = std::min(runs.timed.least, most);
    for (const auto& [start, bucket] : runs.timed.buckets) {
      rows.push_back(RunRow("timed", shape, bucket.count));
      rows.back().update({{"low_ns", std::clamp(start, least, most).count()},
                          {"high_ns", std::clamp(bucket.end, least, most).count()},
                          {"bucket_start_ns", start.count()},
                          {"bucket_end_ns", bucket.end.count()}});
    }
    if (runs.sampled > 0) rows.push_back(RunRow("sampled", shape, runs.sampled));
    if (runs.failed > 0) rows.push_back(RunRow("failed", shape, runs.failed));
  }
  return rows;
}

Json RunRows(const Measurement& measured, const std::string& shape) {
  Json rows = Json::array();
  std::uint64_t number = measured.warmup_runs;
  if (number > 0) rows.push_back(SingleRun("warmup", shape, 0, measured.first_run));
  if (number > 1) rows.push_back(RunRow("warmup", shape, number - 1));
  for (const Nanos length : measured.latencies)
    rows.push_back(SingleRun("timed", shape, number++, length));
  return rows;
}

Json RunRows(const Profile& profile, const Summary& summary) {
  if (profile.recorded) return RunRows(*profile.recorded);
  const std::string shape = ShapeOf(profile.source.inputs);
  if (profile.measurement) return RunRows(*profile.measurement, shape);
  Json rows = Json::array();
  for (const RunId id : profile.runs.ids()) {
    const Run& run = profile.runs[id];
    const char* const kind =
        std::ranges::binary_search(summary.used_runs, id) ? "profiled" : "warmup";
    rows.push_back(SingleRun(run.failed ? "failed" : kind, shape, rows.size(), run.duration));
  }
  return rows;
}

Json OperatorRows(const Summary& summary) {
  Json rows = Json::array();
  for (const OperatorSummary& op : summary.operators) {
    rows.push_back({{"name", op.name},
                    {"type", OrNull(op.type)},
                    {"family", op.family},
                    {"backend", OrNull(op.backend)},
                    {"precision", OrNull(op.precision)},
                    {"calls", op.calls},
                    {"self_ns", op.self.count()},
                    {"total_ns", op.total.count()},
                    {"raw_ns", OrNull(op.raw)},
                    {"device_ns", OrNull(op.device)},
                    {"queues_only", op.queues_only},
                    {"source_nodes", op.source_nodes.empty() ? Json() : Json(op.source_nodes)},
                    {"scope", OrNull(op.scope)},
                    {"flops", op.cost ? Json(op.cost->work.flops) : Json()}});
  }
  return rows;
}

}  // namespace

bool HasSession(const Profile& profile) { return !profile.recorded || profile.recorded->model > 0; }

std::string SessionOf(const Profile& profile, std::size_t place) {
  if (!profile.is_recording()) return std::to_string(place);
  return fmt::format("{}/{}/{}", profile.source.process, profile.recorded->process->start_unix_ns,
                     profile.recorded->model);
}

Result<std::string> RenderRows(const Profile& profile, const Summary& summary,
                               const std::string& session) {
  if (!CountsArePossible(profile))
    return BadInput("the recording is damaged: its run count is impossibly large");
  Json tables = {{"sessions", Json::array({SessionRow(profile, summary)})},
                 {"runs", RunRows(profile, summary)},
                 {"operators", OperatorRows(summary)}};
  for (Json& rows : tables) {
    for (Json& row : rows) row["session"] = session;
  }
  return OneLine(tables) + "\n";
}

}  // namespace opmeter::parquet
