#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/tflite/benchmark.h"
#include "formats/tflite/table.h"

// A benchmark's figures as the log rounds them, and what can be worked out from them.
namespace opmeter::tflite {

// The figure that follows `label`, if it is a possible one.
std::optional<std::uint64_t> CountAfter(std::string_view line, std::string_view label);
std::optional<Nanos> MicrosAfter(std::string_view line, std::string_view label);

// A line such as "count=20 first=107 curr=96 min=94 max=134 avg=98.3 std=8".
struct Statistics {
  std::optional<std::uint64_t> count;
  LatencyFigures times;
};

Statistics ParseStatistics(std::string_view line);

// A graph's tables, of which the first lists all of its operators.
struct PrintedGraph {
  std::uint32_t index = 0;
  std::vector<Row> rows;
  std::optional<std::uint64_t> declared_rows;
  std::optional<Statistics> totals;  // Its last line.
};

struct PrintedBenchmark {
  Benchmark benchmark;              // What needs no working out.
  std::vector<Statistics> timings;  // Of the warm-up, and then of the regular runs.
  std::optional<Nanos> first;
  std::optional<Nanos> mean;
  std::vector<PrintedGraph> graphs;
  std::optional<bool> was_profiled;  // As the flags that were printed before the timings say.
  bool has_init_tables = false;
};

// With its latency, its times per run, and warnings where its figures do not agree.
Benchmark BenchmarkOf(PrintedBenchmark printed);

}  // namespace opmeter::tflite
