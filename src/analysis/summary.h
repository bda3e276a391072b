#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "core/profile/profile.h"

namespace opmeter {

// Each is unknown for averages that do not say how many runs they are of.
struct RunCounts {
  std::optional<std::uint64_t> total;
  std::optional<std::uint64_t> used;
  std::optional<std::uint64_t> failed;
};

struct Histogram {
  Nanos low{};
  Nanos high{};  // The last bin also holds the runs that were slower than this.
  std::vector<std::uint64_t> counts;
};

// What only single runs can tell.
struct Spread {
  std::optional<double> uncertainty;  // Of the median; see MedianUncertainty.
  Histogram histogram;
  // Whether there were enough runs for one of them to lie beyond the percentile.
  bool p90_is_sure = false;
  bool p99_is_sure = false;
};

struct Resources {
  Nanos load{};
  double runs_per_second = 0;
  Nanos cpu_per_run{};
  std::uint64_t peak_memory_bytes = 0;
};

struct ProfilerCost {
  std::uint64_t runs = 0;
  double overhead = 0;
  Nanos removed_per_call{};
  // The share of a recording's time that is in shapes of a size that was sampled.
  std::optional<double> sampled_share;
};

enum class Bound : std::uint8_t { kCompute, kMemory, kDispatch };

// An operator's place under the roof.
struct Standing {
  Bound bound{};
  double roof_share = 0;         // The least time that its work allows, over the time that it took.
  Nanos headroom{};              // The one less the other.
  bool is_undercounted = false;  // Then those two figures are too far from the truth to show.
};

// Means per used run, over all of an operator's calls.
struct OperatorCost {
  Work work;
  std::optional<double> flops_per_second;  // Unknown if its time is not that of the work.
  std::optional<double> bytes_per_second;
  std::optional<Standing> standing;  // Unknown without the roof of what it ran on.
};

struct Roofline {
  double modelled_share = 0;  // The share of operator time that has a cost.
  double flops = 0;
  double bytes = 0;
  std::optional<Roof> roof;
  // The bytes a second that a run moves, over what the memory gives for that many bytes.
  std::optional<double> bandwidth_share;
};

// Something that costs time, and what to try.
struct Finding {
  std::string code;
  std::string message;  // With its evidence.
  std::string next_step;
  std::vector<std::string> command;    // The words of a command that tests the step, if any.
  std::optional<Nanos> at_stake;       // A run: the most that could be won.
  double share = 0;                    // `at_stake` as a share of a run.
  std::vector<std::size_t> operators;  // Positions in Summary::operators.
};

struct KernelTime {
  std::string name;  // Its short one.
  std::string_view family;
  Nanos time{};
};

// The time that shares are of.
enum class Clock : std::uint8_t { kHost, kDevice };

// Times are means per used run.
struct OperatorSummary {
  std::string name;
  std::string type;
  std::string backend;
  std::string_view family;
  std::string precision;
  bool queues_only = false;
  bool is_opaque = false;  // For these two, see Traits.
  bool is_dispatch = false;
  double calls = 0;
  Nanos self{};
  Nanos total{};
  std::optional<Nanos> device;
  std::optional<Nanos> raw;  // As the runtime reported it, where `self` is corrected.
  double share = 0;          // Of all the time on Summary::clock.
  Link link = Link::kUnknown;
  std::vector<std::string> source_nodes;
  std::optional<std::string> scope;
  OpId id{};
  std::optional<OperatorCost> cost;
  Nanos in_spikes{};  // Of a recording's `self`: in calls that took far longer than its others.
  std::string label;  // What to call it: in the model's own words where they are known.
  std::string short_label;    // For where that is too long: of a fused layer, only its main node.
  std::string apparent_type;  // Its type; for a kernel or an untyped layer, what its name says.
  // By falling time, where its own type says nothing of the work that it launches.
  std::vector<KernelTime> kernels;

  Nanos TimeOn(Clock clock) const {
    return clock == Clock::kDevice ? device.value_or(Nanos(0)) : self;
  }
};

// A row of a table: some operators, and their self time.
struct Group {
  std::string label;
  Nanos time{};
  double share = 0;  // In a table, on the summary's clock.
  std::size_t operators = 0;
  Nanos device{};
  int depth = 0;  // In a tree of scopes. Only rows of depth 0 add up.

  // What rows are sorted by: the time on the summary's clock, and then on both.
  std::pair<Nanos, Nanos> WeightOn(Clock clock) const {
    return {clock == Clock::kDevice ? device : time, time + device};
  }
};

// An operator that takes far more time, or far less, than its like in the other blocks.
struct OddBlock {
  std::size_t row = 0;  // In Summary::operators.
  Nanos usual{};        // The median of them all.
};

// One operator of a model's repeated block, over all of the blocks; or an operator in no such
// block.
struct FoldedLayer {
  Group sum;  // Its label has * for the block's number.
  std::string short_label;
  std::vector<std::size_t> members;  // Positions in Summary::operators.
  std::optional<OddBlock> odd;
};

// Of one phase of a decoder.
struct Generation {
  std::optional<double> tokens_per_second;  // By the mean latency.
  std::optional<double> attention_share;    // Without the products with attention's weights.
  std::vector<std::size_t> attention;       // These two are positions in Summary::operators.
  std::optional<std::size_t> output_projection;
};

struct MemoryPart {
  std::string_view name;
  std::string_view label;
  std::uint64_t bytes = 0;
  bool is_measured = false;  // If not, it is derived from the model.
};

struct MemorySummary {
  MemoryProfile profile;
  std::vector<MemoryPart> parts;  // Of the peak while the model runs.
  std::int64_t unexplained = 0;

  const MemoryPart* Find(std::string_view name) const {
    const auto found = std::ranges::find(parts, name, &MemoryPart::name);
    return found == parts.end() ? nullptr : &*found;
  }
};

enum class Grouping : std::uint8_t {
  kOperator,
  kType,
  kFamily,
  kBackend,
  kScope,
  kShape,
  kRoofline,
  kLayer
};

// The largest rows, and one for all the others.
struct Breakdown {
  Grouping by{};
  // By operator, row i is Summary::operators[i]. By layer, it is Summary::layers[i].
  std::vector<Group> rows;
  Group others;
};

// Operators that ran one after another on one backend.
struct Partition {
  std::string backend;
  std::size_t operators = 0;
  Nanos time{};
  std::string first;  // In the model's own words where they are known.
  std::string last;
};

// What an accelerating backend left to others, and what moving data to and from it costs.
struct Fallback {
  std::string backend;
  Group operators;
  std::vector<std::string> types;  // By falling time.
  Group copies;
  Group dispatch;  // What is left of the partitions' time, which is not measured itself.
};

struct Summary {
  Source source;
  ProfileKind kind{};
  RunCounts runs;
  std::vector<RunId> used_runs;  // The profile's runs that the operators are of, in order.
  LatencyFigures latency;
  std::optional<Spread> spread;
  std::optional<Resources> resources;
  std::optional<ProfilerCost> profiler;

  std::vector<OperatorSummary> operators;  // By falling time on the clock.
  std::vector<FoldedLayer> layers;         // Likewise.
  std::optional<Nanos> unattributed;       // The part of a run in which no operator ran.
  double unattributed_share = 0;           // Of `whole`.
  Nanos whole{};                           // Operators and unattributed together.
  std::optional<Nanos> device;             // Of all operators.
  // The device's, if it is busy for half of a run, or for longer than the host is in operators.
  Clock clock = Clock::kHost;
  std::optional<double> linked_share;  // Of operator time: linked, or inserted.

  std::vector<Partition> partitions;  // In order of time. Empty if all is on the CPU.
  std::optional<Fallback> fallback;
  std::optional<Roofline> roofline;
  std::optional<Generation> generation;
  std::optional<MemorySummary> memory;
  std::vector<Finding> findings;  // By falling time at stake.

  std::shared_ptr<const Recorded> recorded;

  std::vector<Breakdown> tables;
  std::vector<Warning> warnings;

  bool is_recording() const { return kind == ProfileKind::kRecording; }
  // Of all the time on that clock.
  double ShareOf(Nanos time, Clock on) const {
    const Nanos all = on == Clock::kDevice ? device.value_or(Nanos(0)) : whole;
    return all > Nanos(0) ? MeanNanos(time) / all : 0;
  }
  bool Warns(std::string_view code) const {
    return std::ranges::count(warnings, code, &Warning::code) > 0;
  }
};

struct TableRequest {
  Grouping by{};
  std::size_t top = 0;
};

// The largest layers, then every type and backend. The default leaves a report within 24 lines,
// apart from its odd blocks and findings.
inline constexpr std::size_t kOverviewRows = 8;
inline std::vector<TableRequest> Overview(std::size_t top = kOverviewRows) {
  return {{Grouping::kLayer, top}, {Grouping::kType, SIZE_MAX}, {Grouping::kBackend, SIZE_MAX}};
}

struct SummaryOptions {
  // Runs to leave out at the start. By default one, where there are several. A measured profile
  // holds none that were warm-up, and ignores this.
  std::optional<std::uint64_t> warmup;
  std::vector<TableRequest> tables;
  bool faster_half = false;  // Of the runs, so that a stall in one moves no operator's mean.
};

// An error if the warm-up leaves no run.
Result<Summary> Summarise(const Profile& profile, const SummaryOptions& options);
Result<std::vector<Summary>> SummariseEach(std::span<const Profile> profiles,
                                           const SummaryOptions& options);

}  // namespace opmeter
