#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "core/profile/profile.h"

// The figures of TensorFlow's StatSummarizer, in its units and with its arithmetic. Where that is
// in single precision, so is this: the printed digits depend on it.
namespace opmeter {

struct StatNode {
  std::string name;
  std::string type;
  double first_ms = 0;
  double average_ms = 0;  // Per call.
  double percent = 0;     // Of total time, as is the next.
  float cumulative_percent = 0;
  double memory_kb = 0;  // Of the latest call.
  std::uint64_t times_called = 0;
};

struct StatType {
  std::string type;
  std::uint64_t nodes = 0;
  float average_ms = 0;  // Per run.
  float percent = 0;
  float cumulative_percent = 0;
  float memory_kb = 0;
  std::uint64_t times_called = 0;
};

// Whole numbers but for the mean, held as doubles so that no sum can overflow.
struct StatSeries {
  std::uint64_t count = 0;
  double first = 0;
  double latest = 0;
  double min = 0;
  double max = 0;
  double mean = 0;
  double deviation = 0;
};

struct StatSummary {
  std::vector<StatNode> run_order;  // Every node.
  std::vector<StatNode> top_time;
  std::vector<StatNode> top_memory;
  std::vector<StatType> types;
  StatSeries run_micros;  // The sum over each run's nodes, as is the next.
  StatSeries run_bytes;
  std::vector<Warning> warnings;
};

// The sums over steps, as they come.
struct StepTotals {
  // All calls that have one name.
  struct Node {
    StepStat first;
    std::size_t place = 0;  // In the first run that had it.
    std::uint64_t calls = 0;
    double micros = 0;
    double bytes = 0;
    double latest_bytes = 0;
  };

  // The rows are of this many runs.
  void Add(std::span<const StepStat> rows, std::size_t runs);
  StatSummary Summarise() const;

  std::vector<Node> nodes;  // As they were first seen.
  std::map<std::string, std::size_t> by_name;
  std::vector<double> run_micros;
  std::vector<double> run_bytes;
  double micros = 0;
};

// What one StatSummarizer makes of every run of these profiles.
Result<StatSummary> SummariseSteps(std::span<const Profile> profiles);

}  // namespace opmeter
