#include "formats/tflite/printed.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/text.h"

namespace opmeter::tflite {
namespace {

void AddLatency(PrintedBenchmark& printed) {
  LatencyFigures& latency = printed.benchmark.latency;
  if (!printed.timings.empty()) {
    latency = printed.timings.back().times;
    printed.benchmark.timed_runs = printed.timings.back().count;
  }
  if (!latency.mean) latency.mean = printed.mean;
  // With no warm-up the tool prints 0 for it.
  latency.first = printed.first == Nanos(0) ? latency.first : printed.first;
  if (!printed.first && printed.timings.size() == 2) latency.first = printed.timings[0].times.first;
}

// From its closing line, or if that is lost, from the share of its largest row.
std::optional<MeanNanos> TotalOf(const PrintedGraph& graph) {
  if (graph.totals) return graph.totals->times.mean;
  const auto largest = std::ranges::max_element(graph.rows, {}, &Row::share);
  const double share = largest == graph.rows.end() ? 0 : largest->share.value_or(0);
  if (share <= 0 || largest->calls == 0) return std::nullopt;
  return largest->average * largest->calls / share;
}

// People paste one benchmark's timings above another's table, with nothing that says so.
void DropForeignLatency(PrintedBenchmark& printed) {
  constexpr Nanos kProfilerCostOfARow = std::chrono::microseconds(10);
  const std::optional<Nanos> latency = printed.benchmark.latency.mean;
  if (!latency || printed.graphs.empty()) return;
  // benchmark_model always prints the initialisation tables between the timings and the operators.
  const int signs = (printed.was_profiled == true ? 1 : 0) + (printed.has_init_tables ? 1 : 0);
  if (signs == 2) return;
  // A subgraph's time is in its caller's too, so the table's own total lies between these.
  MeanNanos least{};
  MeanNanos most{};
  for (const PrintedGraph& graph : printed.graphs) {
    const std::optional<MeanNanos> total = TotalOf(graph);
    if (!total) return;
    if (graph.index == 0) least = *total;
    most += *total + graph.rows.size() * kProfilerCostOfARow;
  }
  const double tolerance = signs == 1 ? 2 : 1.25;
  if (printed.was_profiled != false && *latency >= least / tolerance &&
      *latency <= most * tolerance)
    return;
  using Millis = std::chrono::duration<double, std::milli>;
  printed.benchmark.warnings.push_back(
      {"latency_left_out",
       fmt::format(
           "the latency of {:.3g} ms seems to come from a different benchmark than the operator "
           "table, which totals {:.3g} ms, and was left out; give each benchmark's whole output",
           Millis(*latency).count(), Millis(least).count())});
  printed.benchmark.latency = {};
  printed.benchmark.timed_runs.reset();
}

void AddGraphs(PrintedBenchmark& printed) {
  std::size_t read = 0;
  std::size_t declared = 0;
  std::size_t disagreeing = 0;
  bool cut = false;
  for (const PrintedGraph& from : printed.graphs) {
    const Statistics totals = from.totals.value_or(Statistics());
    const std::optional<MeanNanos> time = totals.times.mean;
    Graph graph{from.index, totals.count == 0 ? std::nullopt : totals.count};
    for (const Row& row : from.rows) {
      graph.nodes.push_back(ToNode(row, time));
      if (time && !Agrees(row, *time)) ++disagreeing;
    }
    read += from.rows.size();
    declared += from.declared_rows.value_or(from.rows.size());
    cut |= !from.totals;
    if (!graph.nodes.empty()) printed.benchmark.graphs.push_back(std::move(graph));
  }
  std::vector<Warning>& warnings = printed.benchmark.warnings;
  if (read != declared) {
    warnings.push_back(
        {"rows_missing", fmt::format("the file declares {} operators, but {} rows could be read; "
                                     "lines were lost, repeated or damaged",
                                     declared, read)});
  }
  if (cut) {
    warnings.push_back(
        {"truncated", "a table lacks its closing Timings line, so operators may be missing"});
  }
  if (disagreeing > 0) {
    warnings.push_back(
        {"times_disagree",
         fmt::format("the averages of {} operators disagree with their percentages, so their times "
                     "may be wrong; give the file as benchmark_model wrote it",
                     disagreeing)});
  }
}

}  // namespace

std::optional<std::uint64_t> CountAfter(std::string_view line, std::string_view label) {
  constexpr double kMost = 4e9;
  const std::optional<double> count = NumberAfter(line, label, kMost);
  return count ? std::optional(static_cast<std::uint64_t>(*count)) : std::nullopt;
}

std::optional<Nanos> MicrosAfter(std::string_view line, std::string_view label) {
  const std::optional<double> time = NumberAfter(line, label, Micros(kMaxDuration).count());
  return time ? std::optional(std::chrono::round<Nanos>(Micros(*time))) : std::nullopt;
}

Statistics ParseStatistics(std::string_view line) {
  const std::optional<std::uint64_t> count = CountAfter(line, "count=");
  if (count == 1 || Has(line, "(all same)")) {
    const std::optional<Nanos> only = MicrosAfter(line, "curr=");
    return {count, {.first = only, .mean = only, .median = only, .max = only}};
  }
  return {count,
          {.first = MicrosAfter(line, "first="),
           .mean = MicrosAfter(line, "avg="),
           .median = MicrosAfter(line, "median="),
           .max = MicrosAfter(line, "max=")}};
}

Benchmark BenchmarkOf(PrintedBenchmark printed) {
  AddLatency(printed);
  DropForeignLatency(printed);
  AddGraphs(printed);
  return std::move(printed.benchmark);
}

}  // namespace opmeter::tflite
