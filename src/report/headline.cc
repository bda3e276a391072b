#include "report/headline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/finder.hpp>
#include <boost/algorithm/string/iter_find.hpp>
#include <cmath>
#include <filesystem>
#include <map>

#include "core/profile/recorded.h"
#include "core/tensor/tensor.h"
#include "report/generation.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

std::filesystem::path PathOf(const Source& source) {
  const std::filesystem::path file =
      source.machine.empty() || source.model.empty() ? source.file : source.model;
  // A SavedModel is a folder, whose name may end in a slash.
  return file.has_filename() ? file : file.parent_path();
}

std::string Sparkline(const Histogram& histogram) {
  constexpr std::array kHeights = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::uint64_t tallest = std::max<std::uint64_t>(std::ranges::max(histogram.counts), 1);
  std::string line;
  for (const std::uint64_t count : histogram.counts) {
    line += kHeights[static_cast<std::size_t>(std::ceil(
        static_cast<double>(count) / static_cast<double>(tallest) * (kHeights.size() - 1)))];
  }
  return fmt::format("{} {} {}", FormatTime(histogram.low), line, FormatTime(histogram.high));
}

std::string LatencyRow(const Summary& summary, const Style& style) {
  const LatencyFigures& latency = summary.latency;
  const std::optional<Spread>& spread = summary.spread;
  std::vector<std::string> figures;
  const auto add = [&](std::string_view label, std::optional<Nanos> time) {
    if (time) figures.push_back(fmt::format("{}{}", label, FormatTime(*time)));
  };
  if (spread && summary.runs.used == 1U) {
    add("", latency.median);
  } else {
    add("median ", latency.median);
    if (spread && spread->uncertainty)
      figures[0] += fmt::format(" ±{:.1f}%", 100 * *spread->uncertainty);
    add("mean ", latency.mean);
    if (!spread || spread->p90_is_sure) add("p90 ", latency.p90);
    // With too few runs for a tail, the slowest run is all that is known of it.
    const bool has_tail = latency.p99 && (!spread || spread->p99_is_sure);
    add(has_tail ? "p99 " : "max ", has_tail ? latency.p99 : latency.max);
  }
  if (figures.empty()) {
    return Row("latency",
               {summary.is_recording() ? "unknown: no unsampled run has finished"
                                       : "unknown: the file does not time whole runs"},
               style);
  }
  return style.Bold(Row("latency", figures, style, 2));
}

std::string RunsRow(const Summary& summary, const Style& style) {
  const RunCounts& runs = summary.runs;
  const std::optional<Spread>& spread = summary.spread;
  std::vector<std::string> items;
  if (runs.used && runs.total)
    items.push_back(fmt::format("{} of {} used", *runs.used, *runs.total));
  if (summary.recorded && summary.recorded->runs.sampled > 0)
    items.push_back(fmt::format("{} sampled", summary.recorded->runs.sampled));
  if (runs.failed.value_or(0) > 0)
    items.push_back(fmt::format("{} failed", runs.failed.value_or(0)));
  if (summary.latency.first && (runs.total != 1U || runs.used == 0U))
    items.push_back("first " + FormatTime(*summary.latency.first));
  if (spread && spread->p90_is_sure) items.push_back(Sparkline(spread->histogram));
  if (summary.device) items.push_back("device time " + FormatTime(*summary.device) + "/run");
  return items.empty() ? "" : Row("runs", items, style, 2);
}

bool RunsOnDevice(const Summary& summary) {
  const auto is_device = [](const Setting& one) {
    return one.name == "device" && one.value != "CPU";
  };
  return summary.device || std::ranges::any_of(summary.operators, &OperatorSummary::queues_only) ||
         std::ranges::any_of(summary.source.settings, is_device);
}

}  // namespace

std::string RuntimeTitle(const Source& source) {
  const std::string_view title = source.traits->title;
  return (title.empty() ? source.format : std::string(title)) +
         (source.runtime_version.empty() ? "" : " " + source.runtime_version);
}

std::string FileTitle(const Source& source) { return PathOf(source).filename(); }

std::array<std::string, 2> FileTitles(const Source& a, const Source& b) {
  const std::array paths = {PathOf(a), PathOf(b)};
  if (paths[0] == paths[1]) return {FileTitle(a), FileTitle(b)};
  std::array<std::filesystem::path, 2> ends = {paths[0].filename(), paths[1].filename()};
  for (std::array folders = paths; ends[0] == ends[1];) {
    for (const std::size_t side : {0, 1}) {
      folders[side] = folders[side].parent_path();
      ends[side] =
          folders[side].has_filename() ? folders[side].filename() / ends[side] : paths[side];
    }
  }
  return {ends[0], ends[1]};
}

std::string Row(std::string_view label, const std::vector<std::string>& items, const Style& style,
                std::size_t most_lines, std::string_view separator) {
  constexpr std::size_t kLabelWidth = 9;
  return Wrap(Padded(label, kLabelWidth), items, separator, style.width, most_lines);
}

std::vector<std::string> DescribeProcessor(const ProcessorState& processor) {
  std::vector<std::string> parts;
  if (!processor.governor.empty()) parts.push_back(Printable("governor " + processor.governor));
  if (processor.celsius) parts.push_back(fmt::format("{:.0f} °C", *processor.celsius));
  if (const std::optional<std::string>& cause = processor.slowed_by)
    parts.push_back(cause->empty() ? "not throttled" : Printable("throttled by " + *cause));
  return parts;
}

std::string Title(const std::string& file, const Source& source, const Style& style) {
  std::vector<std::string> parts = {Printable(RuntimeTitle(source))};
  for (const auto& [name, value] : source.settings) {
    parts.push_back(Printable(name == "backend" ? value : name + " " + value));
  }
  const std::string rest = fmt::format("{}{}", kDot, fmt::join(parts, kDot));
  constexpr std::size_t kShortestName = 20;
  const std::string name =
      KeepEnd(Printable(file), style.width - std::min(Width(rest), style.width - kShortestName));
  std::string line;
  auto part = parts.begin();
  for (; part != parts.end() && Width(name + line + std::string(kDot) + *part) <= style.width;
       ++part)
    line += std::string(kDot) + *part;
  return style.Bold(name) + line + "\n" +
         (part == parts.end() ? "" : Row("", {part, parts.end()}, style));
}

std::string MachineRow(const Source& source, const Style& style, std::string_view label) {
  std::vector<std::string> parts = DescribeProcessor(source.processor);
  if (!source.target.empty() || !label.empty()) {
    parts.insert(parts.begin(), Printable(source.machine));
    if (!source.target.empty()) parts.insert(parts.begin(), Printable(source.target));
  }
  return parts.empty() ? "" : Row(label.empty() ? "machine" : label, parts, style, 3);
}

std::string InputRows(const Source& source, const Style& style) {
  std::vector<std::string> inputs;
  for (const InputFacts& input : source.inputs) {
    inputs.push_back(Printable(input.name + " " + FormatShape(input.shape)));
  }
  std::vector<std::string> guessed(source.guessed.size());
  std::ranges::transform(source.guessed, guessed.begin(), Printable);
  // A workload's description wraps between its clauses, so that no figure is cut.
  const bool is_described = !source.workload.empty();
  if (is_described)
    boost::iter_split(inputs, Printable(source.workload), boost::first_finder("; "));
  return (inputs.empty()
              ? ""
              : Row("inputs", inputs, style, is_described ? 2 : 1, is_described ? "; " : kDot)) +
         (guessed.empty() ? "" : Row("guessed", guessed, style, 2, " "));
}

std::string RenderHeadline(const Summary& summary, const Style& style) {
  const Source& source = summary.source;
  std::string text =
      (IsLaterPhase(source) ? ""
                            : Title(FileTitle(source), source, style) + MachineRow(source, style)) +
      (source.step ? PhaseRow(summary, style) : InputRows(source, style)) +
      LatencyRow(summary, style) + RunsRow(summary, style);
  if (const std::optional<Resources>& cost = summary.resources) {
    text += Row("cost",
                {FormatNumber(cost->runs_per_second) + " runs/s",
                 "CPU " + FormatTime(cost->cpu_per_run) + "/run",
                 "peak " + FormatBytes(cost->peak_memory_bytes), "load " + FormatTime(cost->load)},
                style, 2);
  }
  return text;
}

std::string RenderPartitions(const Summary& summary, const Style& style) {
  std::string text;
  std::vector<std::string> parts;
  for (const Partition& part : summary.partitions)
    parts.push_back(fmt::format("{} {}", part.operators, Printable(part.backend)));
  if (parts.size() > 1) text += Row("order", parts, style, 1, " → ");
  if (!summary.fallback) return text;
  const auto figures = [](const Group& group) {
    return FormatTime(group.time) + " " + FormatShare(group.share);
  };
  const auto& [backend, operators, types, copies, dispatch] = *summary.fallback;
  if (operators.operators > 0) {
    std::vector<std::string> items = {fmt::format("{} in {} not on {}", figures(operators),
                                                  FormatCount(operators.operators, "operator"),
                                                  Printable(backend))};
    std::ranges::transform(types, std::back_inserter(items), Printable);
    text += Row("fallback", items, style);
  }
  if (copies.operators == 0) return text;
  std::vector<std::string> items = {figures(copies) + " to and from " + Printable(backend)};
  if (summary.clock == Clock::kDevice)
    items.emplace_back("host time, including the wait for the device");
  if (dispatch.operators > 0) items.push_back(figures(dispatch) + " left over, for dispatch");
  text += Row("copies", items, style, 2);
  return text;
}

std::string RenderFootnotes(const Summary& summary, const Style& style) {
  std::vector<std::string> notes;
  if (summary.device) {
    notes.emplace_back(summary.clock == Clock::kDevice
                           ? "shares are of the device's time"
                           : "shares are of the host's time, as the device is mostly idle");
  }
  if (summary.resources && summary.Warns("graph_capture"))
    notes.push_back("operator times come from runs of " + FormatTime(summary.whole) +
                    ", without graph capture");
  if (summary.profiler && summary.recorded) {
    notes.push_back(fmt::format("operator times come from {}; profiler overhead {:.2f}x, removed",
                                FormatCount(summary.profiler->runs, "sample"),
                                summary.profiler->overhead));
  } else if (summary.profiler) {
    notes.push_back(fmt::format("profiler overhead {:.2f}x, removed", summary.profiler->overhead));
  } else if (summary.recorded && summary.recorded->runs.sampled > 0) {
    notes.push_back("operators timed in sampled runs of " + FormatTime(summary.whole) +
                    ", with profiler overhead");
  } else if (summary.clock == Clock::kHost) {
    notes.emplace_back("times include profiler overhead");
  }
  if (summary.linked_share) {
    notes.push_back(FormatShare(*summary.linked_share) + " linked to nodes or inserted");
  } else if (summary.source.traits->links_by_names) {
    notes.emplace_back("--model adds your model's names");
  }
  if (summary.resources && RunsOnDevice(summary)) notes.emplace_back(kLatencyHasCopies);
  return style.Dim(Row("note", notes, style, 4));
}

}  // namespace opmeter
