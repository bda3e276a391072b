#include "runtimes/tensorflow/desk/style.h"

#include <fmt/format.h>

#include "report/text.h"

namespace opmeter {
namespace {

std::string Banner(std::string_view title) {
  return fmt::format("{0:=<30} {1} {0:=<30}\n", "", title);
}

std::string NodeTable(std::string_view title, const std::vector<StatNode>& nodes) {
  std::string text = Banner(title);
  text += fmt::format("\t{:>40}\t{:>9}\t{:>9}\t{:>8}\t{:>8}\t{:>10}\t[times called]\t[Name]\n",
                      "[node type]", "[first]", "[avg ms]", "[%]", "[cdf%]", "[mem KB]");
  for (const StatNode& node : nodes) {
    text += fmt::format("\t{:>40}\t{:9.3f}\t{:9.3f}\t{:7.3f}%\t{:7.3f}%\t{:10.3f}\t{:9}\t{}\n",
                        Printable(node.type), node.first_ms, node.average_ms, node.percent,
                        node.cumulative_percent, node.memory_kb, node.times_called,
                        Printable(node.name));
  }
  return text + "\n";
}

std::string TypeTable(const StatSummary& summary) {
  std::string text = fmt::format("Number of nodes executed: {}\n", summary.run_order.size());
  text += Banner("Summary by node type");
  text += fmt::format("\t{:>40}\t{:>9}\t{:>10}\t{:>11}\t{:>11}\t{:>10}\t[times called]\n",
                      "[Node type]", "[count]", "[avg ms]", "[avg %]", "[cdf %]", "[mem KB]");
  for (const StatType& row : summary.types) {
    text += fmt::format("\t{:>40}\t{:9}\t{:10.3f}\t{:10.3f}%\t{:10.3f}%\t{:10.3f}\t{:9}\n",
                        Printable(row.type), row.nodes, row.average_ms, row.percent,
                        row.cumulative_percent, row.memory_kb, row.times_called);
  }
  return text + "\n";
}

std::string Series(const StatSeries& series) {
  if (series.count == 0) return "count=0";
  if (series.min == series.max) {
    return fmt::format("count={} curr={:.0f}{}", series.count, series.latest,
                       series.count > 1 ? "(all same)" : "");
  }
  return fmt::format("count={} first={:.0f} curr={:.0f} min={:.0f} max={:.0f} avg={:g} std={:.0f}",
                     series.count, series.first, series.latest, series.min, series.max, series.mean,
                     series.deviation);
}

std::string ShortSummary(const StatSummary& summary) {
  return fmt::format("Timings (microseconds): {}\nMemory (bytes): {}\n{} nodes observed\n",
                     Series(summary.run_micros), Series(summary.run_bytes),
                     summary.run_order.size());
}

}  // namespace

std::string RenderTensorFlowSummary(const StatSummary& summary) {
  return NodeTable("Top 10 CPU", summary.top_time) + TypeTable(summary) + ShortSummary(summary);
}

std::string RenderTensorFlowFull(const StatSummary& summary) {
  return NodeTable("Run Order", summary.run_order) +
         NodeTable("Top by Computation Time", summary.top_time) +
         NodeTable("Top by Memory Use", summary.top_memory) + TypeTable(summary) +
         ShortSummary(summary) + "\n";
}

}  // namespace opmeter
