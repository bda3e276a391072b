#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <span>

#include "app/wire/shapes.h"
#include "base/hash.h"
#include "base/privacy.h"
#include "core/profile/words.h"
#include "formats/formats.h"
#include "formats/opr/view.h"

namespace opmeter::opr {
namespace {

using json_document::Text;
using wire::Kind;
using wire::Word;

Nanos Latency(Word nanos) { return View::Bounded(static_cast<double>(nanos), kMaxDuration); }

RecordedRuns RunsOf(const Series& series) {
  const wire::RunSums& sums = series.sums;
  RecordedRuns runs{.sampled = sums.sampled, .failed = sums.failed};
  LatencyCounts& timed = runs.timed;
  for (const auto& [i, count] : series.buckets) {
    LatencyCounts::Bucket& bucket = timed.buckets[Latency(wire::StartOfBucket(i))];
    bucket.end = i + 1 < wire::kBuckets ? Latency(wire::StartOfBucket(i + 1)) : kMaxDuration;
    bucket.count += count;
    timed.count += count;
  }
  runs.time = MeanNanos(static_cast<double>(sums.sampled_ns) + static_cast<double>(sums.failed_ns));
  if (timed.count == 0) return {.sampled = sums.sampled, .failed = sums.failed, .time = runs.time};
  runs.time += timed.sum = MeanNanos(static_cast<double>(sums.sum_ns));
  timed.least = Latency(~sums.least_ns_inverted);
  timed.most = Latency(sums.most_ns);
  runs.latency = timed.Figures();
  if (sums.first_ns != 0) runs.latency.first = Latency(sums.first_ns);
  return runs;
}

RecordedShape ShapeOf(const View& view, const wire::Row& row) {
  const Series& series = view.series[row.series];
  RecordedShape shape{.name = view.NameOf(row),
                      .runs = RunsOf(series),
                      .samples = series.samples,
                      .overlapped = series.overlapped,
                      .overlapped_time = Latency(series.overlapped_ns)};
  if (view.peak_bytes > 0) shape.memory_bytes = series.memory_bytes;
  if (View::IsOverflow(row)) return shape;
  shape.example = view.TextOf(row.text);
  const wire::ShapeClasses classes = wire::ClassesOf(shape.example);
  shape.phase = View::PhaseOf(row);
  shape.is_class = row.scope == wire::Scope::kClass;
  shape.size_class = shape.is_class ? row.key : classes.fine;
  shape.group = series.group != 0 ? view.rows[series.group].key : classes.group;
  shape.elements =
      shape.is_class && shape.runs.timed.count > 0
          ? static_cast<double>(series.elements) / static_cast<double>(shape.runs.timed.count)
          : static_cast<double>(classes.elements);
  return shape;
}

void AddRunsAndErrors(const View& view, Recorded& recorded) {
  std::set<std::uint32_t> counted;
  for (const std::uint32_t index : view.rows_of_model[recorded.model]) {
    const wire::Row& row = view.rows[index];
    if (row.kind == Kind::kError && row.totals[0].calls > 0)
      recorded.errors[view.NameOf(row)].count += row.totals[0].calls;
    if (row.kind != Kind::kRun || !counted.insert(row.series).second) continue;
    RecordedShape shape = ShapeOf(view, row);
    if (shape.runs.total() == 0) continue;
    recorded.runs.Add(shape.runs);
    recorded.shapes.push_back(std::move(shape));
  }
  std::ranges::stable_sort(recorded.shapes, std::greater(),
                           [](const RecordedShape& shape) { return shape.runs.total(); });
  constexpr Word kFewestReadings = 10;
  const wire::Model& model = view.models[recorded.model];
  if (model.gauge_readings >= kFewestReadings && model.gauge_ns >= model.gauge_readings)
    recorded.gauge = MeanNanos(Latency(model.gauge_ns)) / static_cast<double>(model.gauge_readings);
  for (const RecordedShape& shape : recorded.shapes) {
    if (!shape.phase) continue;
    const wire::Tokens& tokens = model.tokens[static_cast<std::size_t>(*shape.phase)];
    recorded.tokens[*shape.phase] = {tokens.all, tokens.timed};
  }
  const Word first = model.sums.first_ns;
  recorded.runs.latency.first = first == 0 ? std::nullopt : std::optional(Latency(first));
}

std::optional<SlowRun> ReadKeptRun(const View& view, const wire::SlowRun& kept) {
  const wire::RunPlace& stored = kept.place;
  if (stored.nanos == 0 || stored.nanos == wire::SlowRun::kBeingWritten ||
      stored.label.row() >= view.rows.size())
    return std::nullopt;
  SlowRun slow{view.EventOf({.start = stored.start, .label = stored.label})};
  const auto place = [](const Kept& one) { return std::pair(one.lane, one.number); };
  bool has_own_record = false;
  for (auto one =
           std::ranges::lower_bound(view.kept, std::pair(stored.lane, stored.first), {}, place);
       one != view.kept.end() && place(*one) <= std::pair(stored.lane, stored.last); ++one) {
    has_own_record = one->number == stored.last;
    (has_own_record ? slow.run : slow.events.emplace_back()) = view.EventOf(one->record);
  }
  slow.is_whole = has_own_record && slow.events.size() == stored.last - stored.first;
  slow.run.duration = Latency(stored.nanos);
  slow.start_unix_ns = view.UnixNanos(slow.run.start, stored.clock_step_ns);
  const std::string_view shape = view.TextOf(kept.shape).substr(0, wire::kLongestShape);
  if (!shape.empty() && Hash(shape) == kept.shape_hash) slow.run.name = shape;
  if (kept.memory_bytes != wire::SlowRun::kUnknownMemory) slow.memory_bytes = kept.memory_bytes;
  if (view.header.version > 1) slow.context = {kept.other_runs, kept.is_debut != 0};
  return slow;
}

void AddKeptRuns(const View& view, Recorded& recorded) {
  for (const Kept& one : view.kept) {
    const wire::Row& row = view.rows[one.record.label.row()];
    if (row.kind != Kind::kRun || row.model != recorded.model) continue;
    const unsigned flags = one.record.label.flags();
    if ((flags & wire::kSampled) != 0) recorded.sampled.push_back(view.EventOf(one.record));
    if ((flags & wire::kFailed) != 0) {
      recorded.failed.push_back(
          {view.EventOf(one.record),
           view.UnixNanos(view.Moment(one.record.start), view.clock_step_ns)});
    }
  }
  std::ranges::sort(recorded.sampled, {}, &RecordedEvent::start);
  const wire::Model& model = view.models[recorded.model];
  for (const wire::SlowRun& stored : std::span(model.kept).first(wire::kSlowest)) {
    if (std::optional<SlowRun> slow = ReadKeptRun(view, stored))
      recorded.slowest.push_back(*std::move(slow));
  }
  recorded.after_slow_run = ReadKeptRun(view, model.kept[wire::kAfterSlowRun]);
  recorded.raised_peak = ReadKeptRun(view, model.kept[wire::kRaisedPeak]);
  recorded.peak_rise_bytes = model.peak_rise;
  std::ranges::sort(recorded.slowest, std::greater(),
                    [](const SlowRun& one) { return one.run.duration; });
}

std::optional<int> CountIn(std::string_view digits) {
  std::uint16_t count = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  return parsed.ec == std::errc() ? std::optional<int>(count) : std::nullopt;
}

// Whether the session has a provider that computes elsewhere, or with threads of its own.
bool HasAccelerator(std::string_view facts_text) {
  simdjson::dom::parser parser;
  const auto facts = ParseFacts(parser, facts_text);
  return facts && !std::ranges::all_of(json_document::Items((*facts)["providers"]), [](auto name) {
           return IsIn(" CPU CPUExecutionProvider AzureExecutionProvider ",
                       Text(json_document::Element(name)));
         });
}

// A replay of a captured graph calls no operator, so only the runs that captured one have any.
bool ReplaysGraph(const View& view, const Recorded& recorded, const Source& source) {
  // A live recording may have counted one sample, and not yet its operators.
  constexpr Word kFewestEmpty = 2;
  const wire::Model& model = view.models[recorded.model];
  const auto& [warm, cold] = model.sums.detail;
  const Word sampled = recorded.runs.sampled;
  const Word empty = sampled - std::min(sampled, warm.runs + cold.runs + model.lead_ins);
  return source.format == "onnxruntime" && empty >= kFewestEmpty && empty > warm.runs &&
         HasAccelerator(recorded.facts);
}

void AddFacts(const View& view, Recorded& recorded, Profile& profile) {
  const wire::ModelSums& model = view.models[recorded.model].sums;
  profile.source.model = view.model_paths[recorded.model];
  for (std::string_view names = view.TextOf(view.models[recorded.model].inputs); !names.empty();) {
    const std::string& name = recorded.input_names.emplace_back(names.substr(0, names.find('\0')));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
  }
  if (model.unsampled > 0) {
    profile.warnings.push_back(
        {"runs_not_sampled",
         fmt::format("{} runs could not be sampled: either they had ONNX Runtime run options that "
                     "opmeter may not change, or they ran on LiteRT without a profiler",
                     model.unsampled)});
  }
  simdjson::dom::parser parser;
  const auto facts = ParseFacts(parser, view.TextOf(model.facts));
  if (!facts) return;
  recorded.facts = view.TextOf(model.facts);
  recorded.hash = Text((*facts)["hash"]);
  if (const std::string_view runtime = Text((*facts)["runtime"]); !runtime.empty())
    profile.source.format = runtime;
  profile.source.traits = &TraitsOf(profile.source.format);
  profile.source.runtime_version = Text((*facts)["runtime_version"]);
  if (simdjson::dom::object settings; (*facts)["settings"].get(settings) == simdjson::SUCCESS) {
    for (const auto [name, value] : settings) {
      const std::string text(Text(simdjson::dom::element(value)));
      if (name != "threads_started") profile.source.settings.push_back({std::string(name), text});
      // Version 1 stored secrets.
      if (IsSecret(name, text))
        boost::replace_all(recorded.facts, fmt::format("{}\":{}", name, simdjson::minify(value)),
                           fmt::format("{}\":\"{}\"", name, kMasked));
    }
    MaskSecrets(profile.source);
    recorded.threads = CountIn(Text(settings["threads"]));
    // An accelerator's libraries start threads too, which cannot be told from the pool's.
    if (const auto started = CountIn(Text(settings["threads_started"]));
        started && !recorded.threads && !HasAccelerator(recorded.facts))
      recorded.threads = *started + 1;
  }
  if (const std::string_view why = Text((*facts)["limitation"]); !why.empty())
    profile.warnings.push_back({"sampling_limited", std::string(why)});
}

// The writer's own key also has the path, and how the model was sampled.
std::uint64_t KeyOf(const View& view, const Recorded& recorded, const Source& source) {
  if (recorded.model <= wire::kOtherModels) return recorded.model;
  simdjson::dom::parser parser;
  const auto facts = ParseFacts(parser, recorded.facts);
  if (!facts || recorded.hash.empty()) return view.models[recorded.model].sums.key;
  std::string all = fmt::format("{} {} {}", recorded.hash, source.format, source.runtime_version);
  for (const auto& [name, value] : source.settings) all += fmt::format(" {}={}", name, value);
  if (simdjson::dom::element providers; (*facts)["providers"].get(providers) == simdjson::SUCCESS)
    all += simdjson::minify(providers);
  return std::hash<std::string>()(all);
}

}  // namespace

Profile ReadModel(const View& view, Recorded recorded, Source source) {
  Profile profile{std::move(source)};
  if (recorded.model == wire::kNoModel) {
    profile.aggregates.emplace();
  } else {
    AddFacts(view, recorded, profile);
    AddRunsAndErrors(view, recorded);
    AddKeptRuns(view, recorded);
    if (ReplaysGraph(view, recorded, profile.source)) {
      profile.aggregates = {.runs = 0, .latency = recorded.runs.latency};
      profile.warnings.push_back(
          {"graph_capture",
           "the sampled runs called no operator, as they replay a captured graph; to see the "
           "operators, record the session without graph capture"});
    } else {
      AddOperators(view, recorded, profile);
    }
  }
  recorded.key = KeyOf(view, recorded, profile.source);
  recorded.processes = {recorded.process};
  recorded.wall = recorded.process->latest;
  std::set<std::uint64_t> ids;
  for (const wire::Session& row : view.sessions) {
    if (row.model != recorded.model) continue;
    ids.insert(row.id);
    recorded.sessions.push_back(
        {row.id, row.created_unix_ns,
         row.load_ns == 0 ? std::nullopt : std::optional(Latency(row.load_ns)), row.runs,
         View::Bounded(static_cast<double>(row.nanos)), row.closed != 0, view.pid,
         (row.flags & wire::Session::kInherited) != 0});
    if ((row.flags & wire::Session::kKnowsMemory) != 0)
      recorded.sessions.back().load_bytes = std::int64_t{row.load_kibibytes} * 1024;
  }
  AddMessages(view, ids, recorded.errors);
  profile.recorded = std::make_shared<const Recorded>(std::move(recorded));
  return profile;
}

}  // namespace opmeter::opr
