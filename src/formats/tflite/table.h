#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "formats/tflite/benchmark.h"

// The lines of one table of operators, aligned or CSV.
namespace opmeter::tflite {

struct Layout {
  char separator = 0;            // 0 for aligned text.
  bool has_start = false;        // Old versions have a column for it.
  bool has_more = false;         // Someone has added columns after the name.
  std::size_t prefix_words = 0;  // What a logger put before each line.
};

struct Row {
  std::string type;
  std::string name;
  MeanNanos average{};          // Per call.
  double calls = 0;             // Per run, rounded down.
  std::optional<double> share;  // Of the table's time.
  // How far rounding may have moved them.
  MeanNanos average_error{};
  double share_error = 0;
};

// Nothing if the line heads no table of operators, and an error if its columns are unknown.
Result<std::optional<Layout>> ParseHeader(std::string_view line);

std::optional<Row> ParseRow(std::string_view line, const Layout& layout);

// Whether the row's average and calls fit its share of the table's time per run.
bool Agrees(const Row& row, MeanNanos table_time);

// The row's figures per run.
Node ToNode(const Row& row, std::optional<MeanNanos> table_time);

}  // namespace opmeter::tflite
