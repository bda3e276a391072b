#include <fmt/format.h>

#include <charconv>
#include <span>

#include "formats/opr/view.h"
#include "profile/inserted.h"

namespace opmeter::opr {
namespace {

using json_document::Text;
using wire::Kind;
using wire::Word;

Nanos Latency(Word nanos) { return View::Bounded(static_cast<double>(nanos), kMaxDuration); }

RecordedRuns RunsOf(const wire::Series& series) {
  RecordedRuns runs{.sampled = series.sampled, .failed = series.failed};
  LatencyCounts& timed = runs.timed;
  for (std::size_t i = 0; i < wire::kBuckets; ++i) {
    if (series.buckets[i] == 0) continue;
    timed.buckets[Latency(wire::StartOfBucket(i))] = {
        i + 1 < wire::kBuckets ? Latency(wire::StartOfBucket(i + 1)) : kMaxDuration,
        series.buckets[i]};
    timed.count += series.buckets[i];
  }
  runs.time =
      MeanNanos(static_cast<double>(series.sampled_ns) + static_cast<double>(series.failed_ns));
  if (timed.count == 0)
    return {.sampled = series.sampled, .failed = series.failed, .time = runs.time};
  runs.time += timed.sum = MeanNanos(static_cast<double>(series.sum_ns));
  timed.least = Latency(~series.least_ns_inverted);
  timed.most = Latency(series.most_ns);
  runs.latency = timed.Figures();
  if (series.first_ns != 0) runs.latency.first = Latency(series.first_ns);
  return runs;
}

void AddRunsAndErrors(const View& view, Recorded& recorded) {
  std::vector<bool> is_counted(view.series.size());
  for (const wire::Row& row : view.rows) {
    if (row.model != recorded.model) continue;
    if (row.kind == Kind::kError && row.totals[0].calls > 0)
      recorded.errors[view.NameOf(row)].count += row.totals[0].calls;
    if (row.kind != Kind::kRun || is_counted[row.series]) continue;
    is_counted[row.series] = true;
    RecordedRuns runs = RunsOf(view.series[row.series]);
    if (runs.total() == 0) continue;
    recorded.runs.Add(runs);
    recorded.shapes.emplace_back(view.NameOf(row), std::move(runs));
  }
  std::ranges::stable_sort(recorded.shapes, std::greater(),
                           [](const auto& shape) { return shape.second.total(); });
  const Word first = view.models[recorded.model].first_ns;
  recorded.runs.latency.first = first == 0 ? std::nullopt : std::optional(Latency(first));
}

std::optional<SlowRun> ReadKeptRun(const View& view, const wire::SlowRun& stored) {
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
  return slow;
}

void AddKeptRuns(const View& view, Recorded& recorded) {
  for (const Kept& one : view.kept) {
    const wire::Row& row = view.rows[one.record.label.row()];
    if (row.kind == Kind::kRun && row.model == recorded.model &&
        (one.record.label.flags() & wire::kSampled) != 0)
      recorded.sampled.push_back(view.EventOf(one.record));
  }
  std::ranges::sort(recorded.sampled, {}, &RecordedEvent::start);
  const wire::Model& model = view.models[recorded.model];
  for (const wire::SlowRun& stored : std::span(model.kept).first(wire::kSlowest)) {
    if (std::optional<SlowRun> slow = ReadKeptRun(view, stored))
      recorded.slowest.push_back(*std::move(slow));
  }
  recorded.after_slow_run = ReadKeptRun(view, model.kept.back());
  std::ranges::sort(recorded.slowest, std::greater(),
                    [](const SlowRun& one) { return one.run.duration; });
}

Operator OperatorOf(const View& view, const wire::Row& row, const Source& source) {
  Operator op{view.NameOf(row)};
  std::string_view rest = view.TextOf(row.text);
  for (std::string* part : {&op.type, &op.backend}) {
    if (rest.find('\0') == std::string_view::npos) break;
    rest.remove_prefix(rest.find('\0') + 1);
    *part = rest.substr(0, rest.find('\0'));
  }
  // The app's own operators have only a tag.
  if (op.type.empty() && !view.IsOverflow(row)) op.type = op.name;
  if (source.format != "onnxruntime") return op;
  op.index = static_cast<std::uint32_t>(row.key);
  op.queues_only = OnlyQueues(op.backend);
  if (IsRuntimesOwn(op.type)) op.link = Link::kInserted;
  return op;
}

// Those of a session's first run stand in only while there are no others.
void AddOperators(const View& view, Recorded& recorded, Profile& profile) {
  const wire::Model& model = view.models[recorded.model];
  const std::size_t which = model.detail[0].runs > 0 ? 0 : 1;
  Aggregates& aggregates = profile.aggregates.emplace(
      Aggregates{.runs = model.detail[which].runs, .latency = recorded.runs.latency});
  const auto runs = static_cast<double>(model.detail[which].runs);
  if (runs == 0) return;
  recorded.operator_run =
      View::Bounded(static_cast<double>(model.detail[which].nanos) / runs, kMaxDuration);
  for (const wire::Row& row : view.rows) {
    const wire::Totals& totals = row.totals[which];
    if (row.kind != Kind::kOperator || row.model != recorded.model || totals.calls == 0) continue;
    profile.operators.Add(OperatorOf(view, row, profile.source));
    aggregates.times.Add({static_cast<double>(totals.calls) / runs,
                          view.Length(totals.self_ticks) / runs, view.Length(totals.ticks) / runs});
  }
  constexpr double kNoticeable = 0.01;
  if (which == 0 && static_cast<double>(model.failed_detail) > kNoticeable * runs) {
    profile.warnings.push_back(
        {"failed_runs", fmt::format("{} of the {} runs that the operators are of failed part of "
                                    "the way, so later operators' means are too low",
                                    model.failed_detail, model.detail[0].runs)});
  }
  recorded.operators_are_cold = which == 1;
  if (which == 1) {
    profile.warnings.push_back(
        {"cold_operators",
         "only first runs have been sampled yet, and their operators are slower than later ones'"});
  }
}

std::optional<int> CountIn(std::string_view digits) {
  std::uint16_t count = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  return parsed.ec == std::errc() ? std::optional<int>(count) : std::nullopt;
}

void AddFacts(const View& view, Recorded& recorded, Profile& profile) {
  const wire::Model& model = view.models[recorded.model];
  profile.source.model = view.model_paths[recorded.model];
  if (model.unsampled > 0) {
    profile.warnings.push_back(
        {"runs_not_sampled",
         fmt::format("{} runs could not be sampled: ONNX Runtime's had run options that opmeter "
                     "may not change, or LiteRT's had no profiler",
                     model.unsampled)});
  }
  simdjson::dom::parser parser;
  const auto facts = ParseFacts(parser, view.TextOf(model.facts));
  if (!facts) return;
  recorded.facts = view.TextOf(model.facts);
  recorded.hash = Text((*facts)["hash"]);
  if (const std::string_view runtime = Text((*facts)["runtime"]); !runtime.empty())
    profile.source.format = runtime;
  profile.source.runtime_version = Text((*facts)["runtime_version"]);
  if (simdjson::dom::object settings; (*facts)["settings"].get(settings) == simdjson::SUCCESS) {
    for (const auto [name, value] : settings) {
      if (name != "threads_started")
        profile.source.settings.push_back(
            {std::string(name), std::string(Text(simdjson::dom::element(value)))});
    }
    recorded.threads = CountIn(Text(settings["threads"]));
    if (const auto started = CountIn(Text(settings["threads_started"]));
        started && !recorded.threads)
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
  if (!facts || recorded.hash.empty()) return view.models[recorded.model].key;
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
    AddOperators(view, recorded, profile);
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
  }
  AddMessages(view, ids, recorded.errors);
  profile.recorded = std::make_shared<const Recorded>(std::move(recorded));
  return profile;
}

}  // namespace opmeter::opr
