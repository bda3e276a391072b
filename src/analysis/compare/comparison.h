#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/inference.h"
#include "analysis/compare/matching.h"
#include "analysis/summary.h"
#include "core/tensor/difference.h"

namespace opmeter {

template <typename T>
using Both = std::array<T, 2>;  // A's, then B's.

// Unknown is nothing.
struct SideFacts {
  Source source;
  std::size_t processes = 0;
  std::optional<Nanos> judged;  // The metric.
  std::optional<Nanos> load;
  std::optional<Nanos> first_run;
  std::optional<Nanos> cpu_per_run;
  std::optional<std::uint64_t> peak_memory_bytes;
};

struct Change {
  std::string what;  // Such as "runtime" or "threads".
  Both<std::string> values;
};

struct Interval {
  Nanos low{};
  Nanos high{};
};

// Operators of both sides that do the same work.
struct OperatorGroup {
  std::string label;  // In the model's own words where they are known.
  Both<std::vector<std::string>> names;
  Both<std::vector<std::string>> types;  // Without repeats, in order.
  Both<std::vector<SourceNode>> nodes;   // The main one of each operator that is no helper.
  MatchedBy by = MatchedBy::kNothing;
  Both<Nanos> times{};
  std::optional<bool> significant;        // Nothing with too few processes.
  bool looks_real = true;                 // Taken alone it is significant, or there is no test.
  std::optional<Interval> interval;       // Of its change: 95%, taken alone.
  Both<std::vector<std::string>> shapes;  // Of the inputs of `names`. Empty where unknown.
  Both<std::vector<Nanos>> by_process;    // Its time in each, which `times` is made from.
  std::size_t blocks = 1;                 // More for a layer that is folded over repeated blocks.
  Both<bool> queues_only{};               // That side's time is the time to queue the work.

  bool has_queueing() const { return queues_only[0] || queues_only[1]; }
  Nanos delta() const { return times[1] - times[0]; }
};

enum class QuantisationCause : std::uint8_t {
  kIntegerConvolution,
  kUnfusedPairs,
  kNoDotProducts,
  kConversions
};

struct Exclusion {
  std::vector<std::string> nodes;  // Of the model that is not quantised.
  Nanos gain{};
  QuantisationCause cause{};
};

struct QuantisationAdvice {
  std::size_t side = 0;
  std::vector<Exclusion> exclusions;  // By falling gain.
  Nanos gain{};
};

struct OutputComparison {
  OutputDifferences differences;
  std::size_t samples = 0;
  bool generated = false;  // At least one input was made up.
  // How many samples were the user's own, where `optimize` checks further inputs beside them.
  std::size_t real_samples = 0;
};

// The nodes between one tensor that both models keep and those before it.
struct LayerError {
  std::string node;  // The one with the most weights, or else the last.
  std::string tensor;
  std::vector<std::string> nodes;  // All of them, in A.
  double noise = 0;                // The power of B's error in the tensor, over that of A's values.
  double own_noise = 0;            // The same, where B's layer is given A's inputs.
  Both<Nanos> times{};
  double harm = 0;  // The Accuracy::noise of the outputs that its own error alone causes.

  // By how much the layer lowers the signal-to-noise ratio of an input that has 40 dB, which is
  // about what eight bits keep.
  double lost_db() const { return 10 * std::log10(1 + own_noise * 1e4); }
};

struct ShapeChange {
  std::string shape;
  Both<double> shares{};  // Of each side's timed runs.
  Both<std::optional<Nanos>> judged;
};

// What recordings were given to run. Their comparison's ratio is of like shapes alone.
struct ShapeMix {
  std::vector<ShapeChange> shapes;  // By falling share.
  double like_share = 0;            // The share of both sides' time that is in like shapes.
  double overall = 1;               // B's mean latency over A's.
  std::optional<double> effect;     // The part of the change that the mix would bring about alone.
  double overall_metric = 1;        // B's metric over A's, of all runs.
};

// Its bytes are 0 on a side at whose peak it is not live.
struct TensorChange {
  std::string tensor;
  Both<std::uint64_t> bytes{};
};

struct MemoryChange {
  Both<MemorySummary> sides;
  std::vector<TensorChange> tensors;  // The largest change first.
};

struct Comparison {
  Metric metric{};
  std::size_t callers = 1;
  double threshold = 0;
  Verdict verdict{};
  Ratio ratio;
  bool is_of_runs = true;   // If not, the files do not time whole runs, and it is of `basis`.
  bool took_turns = false;  // Saved processes of the two sides alternated, and are judged in pairs.
  Both<SideFacts> sides;
  std::vector<Change> changes;

  // What the groups and the unattributed rest add up to.
  std::string_view basis;  // "median", "mean", "operators" or "device".
  Both<Nanos> whole{};
  Both<Nanos> unattributed{};
  std::vector<OperatorGroup> groups;  // By their change, in the direction of the whole's.
  std::vector<OperatorGroup> layers;  // The groups again, with repeated blocks folded.
  std::optional<double> matched_share;

  std::optional<QuantisationAdvice> advice;
  std::optional<OutputComparison> outputs;
  std::optional<std::vector<LayerError>> layer_errors;  // By falling own noise.
  std::optional<ShapeMix> mix;
  std::optional<MemoryChange> memory;
  std::vector<Warning> warnings;
};

// One process's profile.
struct Observed {
  Profile profile;
  Summary summary;
};

std::optional<Nanos> FigureOf(const LatencyFigures& latency, Metric metric);

// Sets the ratio and the verdict from pairs of processes that ran in turns, under the comparison's
// metric and threshold.
void JudgePairs(const std::vector<PairedRuns>& pairs, Comparison& comparison);

// Makes it inconclusive if a process had too few runs for its metric.
void RequireRuns(std::uint64_t fewest, std::string_view remedy, Comparison& comparison);

// As CheckGate of its ratio, but never passed if a model or a phase is on one side only.
Gate CheckGate(const Comparison& comparison, double most);
// Whether B's peak memory is larger than A's by more than this share. Unsure if either is unknown.
Gate CheckMemoryGate(const Comparison& comparison, double most);
// Failed is worse than unsure.
Gate Worse(Gate a, Gate b);

// The versions and settings that differ.
std::vector<Change> FindChanges(const Source& a, const Source& b);

// Adds a side's warnings, each once, saying whose they are.
void AddWarnings(const Both<std::vector<Warning>>& warnings, Comparison& comparison);

}  // namespace opmeter
