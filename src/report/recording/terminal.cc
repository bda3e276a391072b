#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "report/headline.h"
#include "report/recording/render.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

std::string FormatMoment(std::int64_t unix_ns) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(Nanos(unix_ns));
  return fmt::format("{:%F %T} UTC", fmt::gmtime(static_cast<std::time_t>(seconds.count())));
}

std::string BaseName(const std::string& path) { return std::filesystem::path(path).filename(); }

// One item to a line, under one label.
std::string Lines(std::string_view label, const std::vector<std::string>& lines, std::size_t most,
                  const Style& style) {
  constexpr std::size_t kIndent = 9;
  std::string text;
  for (std::size_t i = 0; i < std::min(lines.size(), most + 1); ++i) {
    const bool is_rest = i == most && lines.size() > most + 1;
    text +=
        Row(i == 0 ? label : "",
            {KeepStart(is_rest ? fmt::format("+{} more", lines.size() - most) : Printable(lines[i]),
                       style.width - kIndent)},
            style);
  }
  return text;
}

std::string StateOf(const RecordedProcess& process) {
  const std::string last = FormatMoment(process.latest_unix_ns);
  if (process.state == RecordedProcess::State::kUnclosed)
    return "died, or was copied while live, after " + last;
  return (process.state == RecordedProcess::State::kLive ? "live" : "closed") +
         std::string("; its last event was at ") + last;
}

std::vector<std::string> RunningLines(const RecordedProcess& process, bool is_one_of_several) {
  constexpr std::size_t kLongestName = 40;
  std::vector<std::string> lines;
  for (const auto& [event, after] : process.running) {
    const std::string name = KeepEnd(Printable(event.name), kLongestName);
    const std::string what =
        event.kind == "run"
            ? fmt::format("run {} of {} {}", event.metadata2 + 1, BaseName(event.model), name)
            : event.kind + " " + name;
    lines.push_back(
        is_one_of_several
            ? fmt::format("pid {}, {}: {}", process.pid,
                          process.state == RecordedProcess::State::kLive ? "live" : "ended", what)
            : fmt::format("thread {}: {}", event.thread, what));
    if (!after.empty())
      lines.push_back("  its last finished operator was " +
                      KeepEnd(Printable(after), kLongestName - 2));
  }
  return lines;
}

std::vector<std::string> ErrorLines(const RecordedErrors& errors) {
  std::vector<std::string> lines;
  for (const auto& [type, error] : errors)
    lines.push_back(fmt::format("{} ×{}{}{}", type, error.count, error.latest.empty() ? "" : ": ",
                                error.latest));
  return lines;
}

std::string DescribeKept(const SlowRun& slow, std::string_view when) {
  std::string line = fmt::format("{:>7} {} {}", FormatTime(slow.run.duration), when, slow.run.name);
  if (slow.events.empty()) return line;
  const RecordedEvent& longest =
      *std::ranges::max_element(slow.events, {}, &RecordedEvent::duration);
  return line + fmt::format(", {} in {}", FormatTime(longest.duration), longest.name);
}

std::vector<std::string> CountStates(const std::vector<const RecordedProcess*>& processes) {
  using enum RecordedProcess::State;
  std::vector<std::string> counts;
  for (const auto& [state, words] : {std::pair(kLive, "live"),
                                     {kClosed, "closed"},
                                     {kUnclosed, "died or left without closing"}}) {
    if (const auto count = std::ranges::count(processes, state, &RecordedProcess::state); count > 0)
      counts.push_back(fmt::format("{} {}", count, words));
  }
  return counts;
}

std::string SessionLines(const Recorded& recorded, std::size_t most, const Style& style) {
  if (recorded.processes.size() > 1)
    return Row(
        "sessions",
        {fmt::format("{} in {} processes", recorded.sessions.size(), recorded.processes.size())},
        style);
  std::vector<std::string> sessions;
  for (const RecordedSession& session : recorded.sessions) {
    sessions.push_back(fmt::format(
        "{}: {}{}, {}", session.id, session.load ? "load " + FormatTime(*session.load) + ", " : "",
        FormatCount(session.runs, "run"), session.closed ? "closed" : "open"));
  }
  return Lines("sessions", sessions, most, style);
}

}  // namespace

std::string RenderProcesses(std::span<const Summary> summaries, const Style& style) {
  constexpr std::size_t kMost = 12;
  std::vector<const RecordedProcess*> processes;
  std::set<const RecordedProcess*> seen;
  std::set<std::string> words;
  std::string file;
  for (const Summary& summary : summaries) {
    if (!summary.recorded) continue;
    file = BaseName(summary.source.file);
    for (const auto& process : summary.recorded->processes) {
      if (seen.insert(process.get()).second) processes.push_back(process.get());
      words.insert(process->program);
      words.insert(process->front_ends.begin(), process->front_ends.end());
    }
  }
  const bool is_one = processes.size() == 1;
  std::vector<std::string> title = {is_one
                                        ? fmt::format("{}{}pid {}", file, kDot, processes[0]->pid)
                                        : fmt::format("{} processes", processes.size())};
  title.insert(title.end(), words.begin(), words.end());
  std::vector<std::string> running;
  for (const RecordedProcess* one : processes)
    std::ranges::move(RunningLines(*one, !is_one), std::back_inserter(running));
  std::string text =
      style.Bold(KeepStart(Printable(fmt::format("{}", fmt::join(title, kDot))), style.width)) +
      "\n";
  text +=
      Row("process", is_one ? std::vector{StateOf(*processes[0])} : CountStates(processes), style) +
      style.Bold(Lines("running", running, kMost, style));
  const RecordedProcess process = SumOf(processes);
  std::vector<std::string> stages;
  for (const RecordedStage& stage : process.stages)
    stages.push_back(fmt::format("{:>7} in all, {:>7} ×{} {}", FormatTime(stage.total),
                                 FormatTime(stage.mean), stage.calls, stage.name));
  text += Lines("stages", stages, kMost, style);
  text += Lines("errors", ErrorLines(process.errors), kMost, style);
  std::vector<std::string> events = {fmt::format("{} kept", process.kept)};
  if (process.overwritten > 0)
    events.push_back(fmt::format("{} overwritten, and in the totals", process.overwritten));
  if (process.dropped > 0) events.push_back(fmt::format("{} dropped", process.dropped));
  return text + style.Dim(Row("events", events, style, 2));
}

std::string RenderRecorded(const Recorded& recorded, const Style& style) {
  constexpr std::size_t kMost = 5;
  std::vector<std::string> shapes;
  for (const auto& [shape, runs] : recorded.shapes) {
    if (shape.empty() && recorded.shapes.size() == 1) break;
    shapes.push_back(fmt::format(
        "{:>14} {}: {}", runs.latency.median ? FormatTime(*runs.latency.median) + " median" : "",
        FormatCount(runs.total(), "run"), shape));
  }
  std::vector<std::string> slowest;
  for (const SlowRun& slow : recorded.slowest | std::views::take(2))
    slowest.push_back(DescribeKept(slow, "at " + FormatMoment(slow.start_unix_ns)));
  if (recorded.after_slow_run)
    slowest.push_back(DescribeKept(*recorded.after_slow_run, "sampled after one,"));
  const std::optional<double> share = recorded.wall_share();
  const std::string time =
      share ? Row("share",
                  {fmt::format("{:.1f}% of the wall time: {} in {}", 100 * *share,
                               FormatTime(recorded.time_in_runs()), FormatTime(recorded.wall))},
                  style)
            : "";
  return time + Lines("shapes", shapes, kMost, style) + Lines("slowest", slowest, kMost, style) +
         SessionLines(recorded, kMost, style) +
         Lines("errors", ErrorLines(recorded.errors), kMost, style);
}

std::string RenderWayToOperators(const Summary& summary) {
  const Source& source = summary.source;
  if (summary.recorded->hash.empty() || !source.model.starts_with('/')) return "";
  std::string command = "opmeter run " + ShellWord(source.model);
  for (const auto& [name, value] : source.settings)
    command += name == "threads" ? " --threads " + ShellWord(value) : "";
  // On one line however long, so that it can be pasted.
  return "no operators were recorded; for those:\n  " + Printable(command) + "\n";
}

}  // namespace opmeter
