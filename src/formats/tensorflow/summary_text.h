#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

// What StatSummarizer prints, as tables or CSV, among the other lines of a log.
namespace opmeter::tensorflow {

struct PrintedNode {
  std::string name;
  std::string type;
  MeanNanos per_call{};
  double share = 0;             // Of the time of all nodes, from 0 to 1.
  double share_rounding = 0;    // How far printing can have moved it.
  std::optional<double> calls;  // Per run, rounded down. Old versions leave it out.
};

struct PrintedSummary {
  std::vector<PrintedNode> nodes;  // Once each, from all of the tables.
  std::optional<double> node_count;
  std::optional<double> runs;
  std::optional<MeanNanos> total;  // Of all nodes, per run.
  std::size_t damaged = 0;
};

bool HasNodeTable(std::string_view text);

// The summaries that have a node, in order.
std::vector<PrintedSummary> ParseSummaries(std::string_view text);

}  // namespace opmeter::tensorflow
