#include "formats/opr/view.h"

namespace opmeter::opr {
namespace {

using json_document::Text;
using wire::Kind;

constexpr int kMostCores = 1 << 16;

void AddRows(const View& view, RecordedProcess& process) {
  for (const wire::Row& row : view.rows) {
    const wire::Word calls =
        row.totals[0].calls + (row.kind == Kind::kOperator ? row.totals[1].calls : 0);
    if (calls == 0) continue;
    const std::string name = view.NameOf(row);
    if (View::IsOverflow(row) && (row.kind == Kind::kEvent || row.kind == Kind::kOperator))
      process.unnamed += calls;
    if (row.kind == Kind::kFrontEnd) process.front_ends.push_back(name);
    if (row.kind == Kind::kError && row.model == wire::kNoModel)
      process.errors[name].count += calls;
    if (row.kind != Kind::kEvent) continue;
    const double total = view.Length(row.totals[0].ticks).count();
    process.stages.push_back({name, row.type, calls, View::Bounded(total),
                              View::Bounded(total / static_cast<double>(calls))});
  }
  std::ranges::stable_sort(process.stages, std::greater(), &RecordedStage::total);
}

void AddLog(const View& view, RecordedProcess& process) {
  simdjson::dom::parser parser;
  for (const auto& [ticket, line] : view.notes) {
    if (ParseFacts(parser, line)) process.log.push_back(line);
  }
  process.log_lost =
      view.header.notes - std::min<wire::Word>(view.header.notes, process.log.size());
}

void AddRunning(const View& view, RecordedProcess& process) {
  std::map<std::uint32_t, const wire::Record*> last_operators;
  for (const Kept& one : view.kept) {
    const wire::Record& record = one.record;
    process.latest = std::max(process.latest, view.Moment(record.start + record.ticks));
    if (view.rows[record.label.row()].kind == Kind::kOperator)
      last_operators[record.label.thread()] = &record;
  }
  for (const wire::Record& record : view.open)
    process.latest = std::max(process.latest, view.Moment(record.start));
  for (const wire::Record& record : view.open) {
    const wire::Row& row = view.rows[record.label.row()];
    // ONNX Runtime names an operator only when it ends.
    if (row.kind == Kind::kOperator && View::IsOverflow(row)) continue;
    RunningEvent running{view.EventOf(record)};
    running.event.duration = process.latest - running.event.start;
    const wire::Record* const last = last_operators[record.label.thread()];
    if (row.kind == Kind::kRun && last != nullptr && last->start >= record.start)
      running.after = view.NameOf(view.rows[last->label.row()]);
    process.running.push_back(std::move(running));
  }
  std::ranges::sort(process.running, {}, [](const RunningEvent& one) {
    return std::pair(one.event.thread, one.event.start);
  });
}

// A writer that was thinning its points out has left some twice.
void AddMemory(const View& view, RecordedProcess& process) {
  if (view.peak_bytes > 0) process.peak_bytes = view.peak_bytes;
  for (const wire::MemoryPoint& point : view.memory) {
    if (point.bytes == 0) continue;
    std::uint64_t& bytes = process.resident_bytes[std::max(view.Moment(point.ticks), Nanos(0))];
    bytes = std::max(bytes, point.bytes);
  }
}

}  // namespace

void AddMessages(const View& view, const std::set<std::uint64_t>& sessions,
                 RecordedErrors& errors) {
  simdjson::dom::parser parser;
  for (const auto& [ticket, line] : view.notes) {
    const auto note = errors.empty() ? std::nullopt : ParseFacts(parser, line);
    std::uint64_t session = 0;
    if (!note || Text((*note)["event"]) != "error" ||
        (*note)["session"].get(session) != simdjson::SUCCESS || !sessions.contains(session))
      continue;
    if (const auto error = errors.find(std::string(Text((*note)["type"]))); error != errors.end())
      error->second.latest = Text((*note)["message"]);
  }
}

RecordedProcess ReadProcess(const View& view) {
  const wire::Preamble& header = view.header;
  RecordedProcess process{
      .state =
          header.closed != 0 ? RecordedProcess::State::kClosed : RecordedProcess::State::kUnclosed,
      .start_unix_ns = std::clamp<std::int64_t>(header.start_unix_ns, 0, kMaxTimestamp.count()),
      .kept = view.kept.size(),
      .overwritten = view.overwritten,
      .dropped = header.dropped,
      .sessions = header.sessions};
  simdjson::dom::parser parser;
  if (const auto facts = ParseFacts(parser, view.TextOf(header.facts))) {
    process.facts = view.TextOf(header.facts);
    process.program = Text((*facts)["program"]);
    process.host = Text((*facts)["host"]);
    if (std::int64_t cores = 0; (*facts)["usable_cores"].get(cores) == simdjson::SUCCESS &&
                                cores > 0 && cores <= kMostCores)
      process.usable_cores = static_cast<int>(cores);
    if (double quota = 0; (*facts)["core_quota"].get(quota) == simdjson::SUCCESS && quota > 0)
      process.core_quota = quota;
  }
  process.pid = view.pid;
  AddRows(view, process);
  AddMessages(view, {0}, process.errors);
  AddLog(view, process);
  AddRunning(view, process);
  AddMemory(view, process);
  constexpr wire::Word kMostSignals = 64;
  if (header.closed == 0 && view.signal <= kMostSignals)
    process.signal = static_cast<int>(view.signal);
  process.latest_unix_ns = view.UnixNanos(process.latest, view.clock_step_ns);
  return process;
}

}  // namespace opmeter::opr
