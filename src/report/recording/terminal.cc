#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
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

std::string EndBy(int signal) {
  const bool is_ordinary = signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
  return (is_ordinary ? "stopped by " : "died of ") + SignalName(signal);
}

std::string StateOf(const RecordedProcess& process) {
  const std::string last = FormatMoment(process.latest_unix_ns);
  if (process.signal != 0)
    return fmt::format("{}; its last event was at {}", EndBy(process.signal), last);
  // With no run in progress, the process was most likely told to stop. A copy of a live recording
  // looks the same.
  if (process.state == RecordedProcess::State::kUnclosed) {
    return (process.running.empty() ? "stopped or copied between runs, after "
                                    : "died, or was copied while live, after ") +
           last;
  }
  return (process.state == RecordedProcess::State::kLive ? "live" : "closed") +
         std::string("; its last event was at ") + last;
}

std::vector<std::string> RunningLines(const RecordedProcess& process, bool is_one_of_several) {
  constexpr std::size_t kWidestName = 40;
  std::vector<std::string> lines;
  for (const auto& [event, after] : process.running) {
    const std::string name = KeepEnd(Printable(event.name), kWidestName);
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
                      KeepEnd(Printable(after), kWidestName - 2));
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
  if (slow.context && slow.context->other_runs > 0)
    line += ", beside " + FormatCount(slow.context->other_runs, "other run");
  if (slow.events.empty()) return line;
  const RecordedEvent& longest =
      *std::ranges::max_element(slow.events, {}, &RecordedEvent::duration);
  return line + fmt::format(", {} in {}", FormatTime(longest.duration), longest.name);
}

std::vector<std::string> CountStates(const std::vector<const RecordedProcess*>& processes) {
  using enum RecordedProcess::State;
  std::map<std::string, std::size_t> states;
  for (const RecordedProcess* one : processes) {
    ++states[one->state == kLive     ? "live"
             : one->state == kClosed ? "closed"
             : one->signal != 0      ? EndBy(one->signal)
             : one->running.empty()  ? "stopped between runs"
                                     : "died during a run or stage"];
  }
  std::vector<std::string> counts;
  for (const auto& [words, count] : states) counts.push_back(fmt::format("{} {}", count, words));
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
    sessions.push_back(fmt::format("id {}: {}{}, {}", session.id,
                                   session.load ? "load " + FormatTime(*session.load) + ", " : "",
                                   FormatCount(session.runs, "run"),
                                   session.closed ? "closed" : "open"));
  }
  return Lines("sessions", sessions, most, style);
}

// A shape's figures, or a band's. Growth of under a megabyte comes and goes with the app's own.
std::string ShapeLine(const RecordedShape& shape, const Recorded& recorded, std::string_view name) {
  const RecordedRuns& runs = shape.runs;
  const bool is_one_of_several = recorded.shapes.size() > 1 && recorded.runs.time > MeanNanos(0);
  const bool took_memory = is_one_of_several && shape.memory_bytes >= 1'000'000U;
  return fmt::format(
      "{:>14} {}{}{}: {}", runs.latency.median ? FormatTime(*runs.latency.median) + " median" : "",
      is_one_of_several ? fmt::format("{:3.0f}% of time, ", 100 * runs.time / recorded.runs.time)
                        : "",
      took_memory ? "+" + FormatBytes(shape.memory_bytes.value_or(0)) + ", " : "",
      FormatCount(runs.total(), "run"), name);
}

// Inputs of one shape are named once, so that a range fits on a line.
std::string Distinct(std::string_view shape) {
  std::vector<std::string_view> inputs;
  for (std::size_t end = 0; end != std::string_view::npos;
       shape.remove_prefix(end == shape.npos ? 0 : end + 2)) {
    end = shape.find(", ");
    if (std::ranges::count(inputs, shape.substr(0, end)) == 0)
      inputs.push_back(shape.substr(0, end));
  }
  return fmt::format("{}", fmt::join(inputs, ", "));
}

// A few shapes are listed one by one, and many as latency against size.
std::string RenderShapes(const Recorded& recorded, const Style& style) {
  constexpr std::size_t kMost = 6;
  std::vector<std::string> lines;
  if (recorded.shapes.size() <= kMost) {
    for (const RecordedShape& shape : recorded.shapes) {
      if (!shape.name.empty() || recorded.shapes.size() > 1)
        lines.push_back(ShapeLine(shape, recorded, shape.name));
    }
    return Lines("shapes", lines, kMost, style);
  }
  for (const SizeBand& band : SizeBands(recorded, kMost)) {
    const std::string to = band.most == band.least ? "" : " to " + Distinct(band.most->example);
    lines.push_back(ShapeLine(band.all, recorded, Distinct(band.least->example) + to));
  }
  for (const RecordedShape& shape : recorded.shapes) {
    if (shape.name == kOtherShapes) lines.push_back(ShapeLine(shape, recorded, shape.name));
  }
  return Lines("by size", lines, kMost + 1, style);
}

std::vector<std::string> MemoryLines(const Recorded& recorded) {
  const std::optional<std::uint64_t> peak = recorded.peak_bytes();
  if (!peak) return {};
  std::vector<std::string> lines = {"peak " + FormatBytes(*peak)};
  std::int64_t load = 0;
  for (const RecordedSession& session : recorded.sessions)
    load = std::max(load, session.load_bytes.value_or(0));
  if (load > 0) lines[0] += fmt::format("{}the load took {}", kDot, FormatBytes(load));
  if (const auto& points = recorded.process->resident_bytes;
      recorded.processes.size() == 1 && !points.empty())
    lines[0] += fmt::format("{}{} at the end", kDot, FormatBytes(points.rbegin()->second));
  if (const std::optional<SlowRun>& slow = recorded.raised_peak) {
    lines.push_back(fmt::format("the peak rose by {} in a run of {}: {}",
                                FormatBytes(recorded.peak_rise_bytes),
                                FormatTime(slow->run.duration), slow->run.name));
  }
  return lines;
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
    stages.push_back(fmt::format("{:>7} total, {:>7} ×{} {}", FormatTime(stage.total),
                                 FormatTime(stage.mean), stage.calls, stage.name));
  text += Lines("stages", stages, kMost, style);
  text += Lines("errors", ErrorLines(process.errors), kMost, style);
  std::vector<std::string> events = {fmt::format("{} kept", process.kept)};
  if (process.overwritten > 0)
    events.push_back(fmt::format("{} overwritten, but counted in the totals", process.overwritten));
  if (process.dropped > 0) events.push_back(fmt::format("{} dropped", process.dropped));
  return text + style.Dim(Row("events", events, style, 2));
}

std::string RenderRecorded(const Recorded& recorded, const Style& style) {
  constexpr std::size_t kMost = 5;
  std::vector<std::string> slowest;
  for (const SlowRun& slow : recorded.slowest | std::views::take(2))
    slowest.push_back(DescribeKept(slow, "at " + FormatMoment(slow.start_unix_ns)));
  if (recorded.after_slow_run)
    slowest.push_back(DescribeKept(*recorded.after_slow_run, "sampled after a slow run,"));
  const std::optional<double> share = recorded.wall_share();
  const std::string time =
      share ? Row("share",
                  {fmt::format("{:.1f}% of the wall time: {} in {}", 100 * *share,
                               FormatTime(recorded.time_in_runs()), FormatTime(recorded.wall))},
                  style)
            : "";
  return time + RenderShapes(recorded, style) + Lines("slowest", slowest, kMost, style) +
         Lines("memory", MemoryLines(recorded), kMost, style) +
         SessionLines(recorded, kMost, style) +
         Lines("errors", ErrorLines(recorded.errors), kMost, style);
}

std::string RenderWayToOperators(const Summary& summary) {
  const Source& source = summary.source;
  // For a captured graph, a warning already says what to do, and this command would run on the CPU.
  if (summary.recorded->hash.empty() || !source.model.starts_with('/') ||
      summary.Warns("graph_capture"))
    return "";
  std::string command = "opmeter run " + ShellWord(source.model);
  for (const auto& [name, value] : source.settings)
    command += name == "threads" ? " --threads " + ShellWord(value) : "";
  // On one line however long, so that it can be pasted.
  return "no operator times were recorded; to measure them, run:\n  " + Printable(command) + "\n";
}

}  // namespace opmeter
