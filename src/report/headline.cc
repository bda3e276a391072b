#include "report/headline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "report/text.h"
#include "report/units.h"
#include "tensor/tensor.h"

namespace opmeter {
namespace {

constexpr std::string_view kDot = " · ";

std::string Row(std::string_view label, const std::vector<std::string>& items, const Style& style,
                std::size_t most_lines = 1, std::string_view separator = kDot) {
  constexpr std::size_t kLabelWidth = 9;
  return Wrap(Padded(label, kLabelWidth), items, separator, style.width, most_lines);
}

std::string Title(const Source& source, const Style& style) {
  const std::filesystem::path file =
      source.model.empty() || source.runtime_version.empty() ? source.file : source.model;
  std::vector<std::string> parts = {source.format == "onnxruntime" ? "ONNX Runtime"
                                                                   : source.format};
  if (!source.runtime_version.empty()) parts[0] += " " + source.runtime_version;
  for (const auto& [name, value] : source.settings) {
    parts.push_back(name == "backend" ? value : name + " " + value);
  }
  const std::string rest = Printable(fmt::format("{}{}", kDot, fmt::join(parts, kDot)));
  constexpr std::size_t kShortestName = 20;
  const std::string name =
      KeepEnd(Printable(file.filename().native()),
              style.width - std::min(Width(rest), style.width - kShortestName));
  return style.Bold(name) + KeepStart(rest, style.width - Width(name)) + "\n";
}

std::string InputRows(const Source& source, const Style& style) {
  std::vector<std::string> inputs;
  for (const InputFacts& input : source.inputs) {
    inputs.push_back(Printable(input.name + " " + FormatShape(input.shape)));
  }
  std::vector<std::string> guessed(source.guessed.size());
  std::ranges::transform(source.guessed, guessed.begin(), Printable);
  return (inputs.empty() ? "" : Row("inputs", inputs, style)) +
         (guessed.empty() ? "" : Row("guessed", guessed, style, 2, " "));
}

std::string Sparkline(const Histogram& histogram) {
  constexpr std::array kHeights = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::uint64_t tallest = std::ranges::max(histogram.counts);
  std::string line;
  for (const std::uint64_t count : histogram.counts) {
    line += kHeights[(count * (kHeights.size() - 1) + tallest - 1) / tallest];
  }
  return fmt::format("{} {} {}", FormatTime(histogram.low), line, FormatTime(histogram.high));
}

std::string LatencyRows(const Summary& summary, const Latency& latency, const Style& style) {
  std::vector<std::string> figures = {FormatTime(latency.median)};
  if (summary.runs.used > 1) {
    figures[0] = "median " + figures[0];
    if (latency.uncertainty) figures[0] += fmt::format(" ±{:.1f}%", 100 * *latency.uncertainty);
    figures.push_back("mean " + FormatTime(latency.mean));
    if (latency.p90_is_sure) figures.push_back("p90 " + FormatTime(latency.p90));
    // With too few runs for a tail, the slowest run is all that is known of it.
    figures.push_back(latency.p99_is_sure ? "p99 " + FormatTime(latency.p99)
                                          : "max " + FormatTime(latency.max));
  }
  std::vector<std::string> runs = {
      fmt::format("{} of {} used", summary.runs.used, summary.runs.total)};
  if (summary.runs.failed > 0) runs.push_back(fmt::format("{} failed", summary.runs.failed));
  if (summary.runs.total > 1) runs.push_back("first " + FormatTime(latency.first));
  if (latency.p90_is_sure) runs.push_back(Sparkline(latency.histogram));
  return style.Bold(Row("latency", figures, style, 2)) + Row("runs", runs, style, 2);
}

}  // namespace

std::string RenderHeadline(const Summary& summary, const Style& style) {
  std::string text = Title(summary.source, style) + InputRows(summary.source, style);
  text += summary.latency ? LatencyRows(summary, *summary.latency, style)
                          : Row("latency", {"unknown: the file does not mark its runs"}, style);
  if (const std::optional<Resources>& cost = summary.resources) {
    text += Row("cost",
                {FormatNumber(cost->runs_per_second) + " runs/s",
                 "CPU " + FormatTime(cost->cpu_per_run) + "/run",
                 "peak " + FormatBytes(cost->peak_memory_bytes), "load " + FormatTime(cost->load)},
                style, 2);
  }
  return text;
}

std::string RenderFootnotes(const Summary& summary, const Style& style) {
  std::vector<std::string> notes;
  if (summary.profiler) {
    notes.push_back(fmt::format("profiler overhead {:.2f}x, removed", summary.profiler->overhead));
  } else {
    notes.emplace_back("times include the profiler's cost");
  }
  notes.push_back(summary.linked_share ? FormatShare(*summary.linked_share) + " linked or inserted"
                                       : "--model adds your model's names");
  return style.Dim(Row("note", notes, style, 2));
}

}  // namespace opmeter
