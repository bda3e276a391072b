#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/profile/profile.h"

// One benchmark, whichever form it was written in.
namespace opmeter::tflite {

using Micros = std::chrono::duration<double, std::micro>;

// Means over the runs in which its graph ran. The time includes whatever it holds.
struct Node {
  std::string type;
  std::string name;
  double calls = 0;
  MeanNanos time{};
};

struct Graph {
  // The "Delegate internal" table, whose nodes ran inside the delegate nodes of the other graphs.
  static constexpr std::uint32_t kInsideDelegates = 0xffffffff;

  std::uint32_t index = 0;
  std::optional<std::uint64_t> runs;  // In which it ran: a branch of an IF misses some.
  std::vector<Node> nodes;
};

struct Benchmark {
  Source source;
  std::set<std::string> delegates;  // The delegates that the log says were created.
  LatencyFigures latency;
  std::optional<std::uint64_t> timed_runs;  // Behind the latency.
  std::vector<Graph> graphs;
  std::vector<Warning> warnings;
};

}  // namespace opmeter::tflite
