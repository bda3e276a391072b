#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/summary.h"

// What a page can show beyond a summary. An operator is known by its position in
// Summary::operators. Times of single calls are as the profiler gave them, never corrected.
namespace opmeter {

struct Distribution {
  std::uint64_t count = 0;
  Nanos least{};
  Nanos median{};
  Nanos most{};
  Nanos low{};  // Where the first bin starts.
  Nanos width{};
  std::vector<std::uint64_t> bins;
  std::uint64_t beyond = 0;  // The bins end near p99, so that one stall does not squeeze them.
};

// Runs that followed one another. With no runs, it is one run that failed.
struct Stretch {
  std::size_t first = 0;  // Its place among all of the runs.
  std::size_t runs = 0;
  Nanos least{};
  Nanos median{};
  Nanos most{};
};

// An operator's calls with one set of input shapes.
struct ShapeUse {
  std::string text;             // The profile's own, which may be empty.
  std::optional<double> share;  // Of the operator's self time.
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
};

struct OperatorDetail {
  std::vector<ShapeUse> shapes;  // By falling share.
  std::size_t more_shapes = 0;
  std::vector<SourceNode> nodes;
  std::size_t more_nodes = 0;
  std::optional<Distribution> calls;  // Of self times.
  std::optional<Distribution> kernels;
  std::optional<double> intensity;  // FLOPs a byte.
};

// A group of operators or, as a leaf, one of them.
struct Branch {
  Group group;
  std::optional<std::size_t> parent;  // It comes earlier.
  std::optional<std::size_t> op;
};

struct BarLane {
  std::string track;
  bool on_device = false;
  std::size_t depth = 0;
};

struct Bar {
  Nanos start{};  // From that of the timeline.
  Nanos duration{};
  std::size_t lane = 0;
  std::optional<std::size_t> op;    // Nothing for an operator that is not listed.
  std::optional<std::size_t> name;  // A kernel's or a stage's, in RunTimeline::names.
  std::size_t calls = 1;            // More where short ones were merged.
};

struct RunTimeline {
  std::optional<std::size_t> run;  // The profile's run of median length; nothing in a recording.
  std::optional<Nanos> duration;   // Of the run, where it was timed.
  Nanos length{};                  // Kernels can outlast their run.
  bool is_synthetic = false;       // Some calls have no known start, and are laid end to end.
  bool is_whole = true;            // A recording may have overwritten some, or the run failed.
  std::vector<BarLane> lanes;
  std::vector<Bar> bars;  // In order of time.
  std::vector<std::string> names;
  std::size_t calls = 0;
  std::size_t merged = 0;
  std::size_t left_out = 0;  // The calls in lanes that there is no room for.
};

struct Detail {
  std::optional<Distribution> latency;
  std::vector<Stretch> series;
  std::vector<OperatorDetail> operators;  // Of the summary's first ones.
  Group others;
  Breakdown families;
  Breakdown backends;
  std::vector<Branch> scopes;
  std::vector<Branch> types;
  std::optional<RunTimeline> timeline;
};

// `most` is the number of operators to list. All else is bounded in proportion to it.
Detail DetailOf(const Profile& profile, const Summary& summary, std::size_t most);

}  // namespace opmeter
