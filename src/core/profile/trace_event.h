#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"

namespace opmeter {

// The first five have TFLite's numbers.
enum class EventType : std::uint16_t {
  kDefault = 1,
  kOperator = 2,
  kDelegateOperator = 4,          // It has a start, inside its delegate's node.
  kDelegateProfiledOperator = 8,  // It has only a duration, and is reported when that is over.
  kInstrumentation = 16,
  kCopy = 1 << 15,  // Between the caller's memory and an accelerator's.
};

// An event as a profiler inside the runtime is given it.
struct TraceEvent {
  std::string tag;
  EventType type{};
  Nanos start{};  // From the start of the run.
  Nanos duration{};
  std::int64_t node = 0;  // For a delegate's operator, the delegate's own number.
  std::int64_t subgraph = 0;
};

struct TracedTensor {
  std::string type;
  std::vector<std::int64_t> shape;
  double bytes = 0;
};

// An operator with one set of shapes, for a runtime whose events can be given their operands.
struct TracedNode {
  std::string name;
  std::string type;
  std::string backend;
  std::vector<TracedTensor> inputs;
  TracedTensor output;
};

struct TracedRun {
  Nanos duration{};
  std::vector<TraceEvent> events;  // In the order in which they began, or were reported.
  bool overflowed = false;         // The profiler had no room for later events.
  // The nodes that no earlier run has called. An event's `node` counts through those of all runs.
  std::vector<TracedNode> new_nodes;
};

}  // namespace opmeter
