#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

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

std::vector<std::string> RunningLines(const RecordedProcess& process) {
  constexpr std::size_t kLongestName = 40;
  std::vector<std::string> lines;
  for (const auto& [event, after] : process.running) {
    const std::string name = KeepEnd(Printable(event.name), kLongestName);
    const std::string what =
        event.kind == "run"
            ? fmt::format("run {} of {} {}", event.metadata2 + 1, BaseName(event.model), name)
            : event.kind + " " + name;
    lines.push_back(fmt::format("thread {}: {}", event.thread, what));
    if (!after.empty())
      lines.push_back("  its last finished operator was " +
                      KeepEnd(Printable(after), kLongestName - 2));
  }
  return lines;
}

std::vector<std::string> ErrorLines(const std::map<std::string, std::uint64_t>& counts,
                                    const RecordedProcess& process, auto is_own) {
  std::vector<std::string> lines;
  for (const auto& [type, count] : counts) {
    lines.push_back(fmt::format("{} ×{}", type, count));
    const auto latest = std::find_if(process.logged_errors.rbegin(), process.logged_errors.rend(),
                                     [&, &name = type](const LoggedError& error) {
                                       return error.type == name && is_own(error.session);
                                     });
    if (latest != process.logged_errors.rend()) lines.back() += ": " + latest->message;
  }
  return lines;
}

std::string DescribeKept(const SlowRun& slow, std::string_view when) {
  std::string line = fmt::format("{:>7} {} {}", FormatTime(slow.run.duration), when, slow.run.name);
  if (slow.events.empty()) return line;
  const RecordedEvent& longest =
      *std::ranges::max_element(slow.events, {}, &RecordedEvent::duration);
  return line + fmt::format(", {} in {}", FormatTime(longest.duration), longest.name);
}

}  // namespace

std::string RenderProcess(const Summary& summary, const Style& style) {
  constexpr std::size_t kMost = 12;
  const RecordedProcess& process = *summary.recorded->process;
  std::vector<std::string> title = {BaseName(summary.source.file), process.program,
                                    fmt::format("pid {}", process.pid)};
  title.insert(title.end(), process.front_ends.begin(), process.front_ends.end());
  std::string text =
      style.Bold(KeepStart(Printable(fmt::format("{}", fmt::join(title, kDot))), style.width)) +
      "\n";
  text += Row("process", {StateOf(process)}, style) +
          style.Bold(Lines("running", RunningLines(process), kMost, style));
  std::vector<std::string> stages;
  for (const RecordedStage& stage : process.stages)
    stages.push_back(fmt::format("{:>7} in all, {:>7} ×{} {}", FormatTime(stage.total),
                                 FormatTime(stage.mean), stage.calls, stage.name));
  text += Lines("stages", stages, kMost, style);
  text +=
      Lines("errors",
            ErrorLines(process.errors, process, [](std::uint64_t session) { return session == 0; }),
            kMost, style);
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
  std::vector<std::string> sessions;
  for (const RecordedSession& session : recorded.sessions) {
    sessions.push_back(fmt::format(
        "{}: {}{}, {}", session.id, session.load ? "load " + FormatTime(*session.load) + ", " : "",
        FormatCount(session.runs, "run"), session.closed ? "closed" : "open"));
  }
  const auto is_own = [&](std::uint64_t id) {
    return std::ranges::count(recorded.sessions, id, &RecordedSession::id) > 0;
  };
  return Lines("shapes", shapes, kMost, style) + Lines("slowest", slowest, kMost, style) +
         Lines("sessions", sessions, kMost, style) +
         Lines("errors", ErrorLines(recorded.errors, *recorded.process, is_own), kMost, style);
}

}  // namespace opmeter
