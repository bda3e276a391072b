#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Where a model's memory goes. docs/memory.md has the method.
namespace opmeter {

// No tensor and no process has more, and sums of such sizes do not overflow.
inline constexpr std::uint64_t kMostFlowBytes = std::uint64_t{1} << 44;

// How much the first amount exceeds the second, or 0.
inline std::uint64_t Beyond(std::uint64_t amount, std::uint64_t other) {
  return amount > other ? amount - other : 0;
}

struct FlowTensor {
  std::string key;   // By which steps read it. A later tensor may take the same key.
  std::string name;  // The model's own, where it has one.
  std::string shape;
  std::uint64_t bytes = 0;
  bool is_result = false;    // Of its graph or subgraph, so it outlives its last reader.
  bool is_gathered = false;  // A loop keeps this result of every turn, until the loop ends.
};

// One call of an operator, or the caller's giving of the inputs. The steps of a subgraph follow the
// step that runs it, one level deeper.
struct FlowStep {
  std::string node;
  std::vector<std::string> reads;  // A key that no step has written is a weight, or a cache.
  std::vector<FlowTensor> writes;
  bool is_view = false;  // Its first tensor lies in the memory of the first that it reads.
  // The key of a tensor whose memory its first tensor takes, if the two are of one size and nothing
  // needs the older tensor later.
  std::string may_overwrite;
  bool writes_from_start = false;  // Its subgraph writes into its tensors, turn by turn.
  std::uint32_t depth = 0;
  bool starts_call = false;  // Of its subgraph, as each turn of a loop does.
};

struct LiveTensor {
  std::string tensor;
  std::string node;  // That wrote it. Empty for an input.
  std::string shape;
  std::uint64_t bytes = 0;
};

struct LiveBytes {
  std::string node;
  std::uint64_t bytes = 0;
};

// Derived from the graph that ran.
struct Activations {
  LiveBytes peak;
  std::vector<LiveTensor> live_at_peak;  // The largest first.
  std::vector<LiveBytes> over_run;       // In order of time.
};

// All in bytes, and resident unless said otherwise.
struct MemoryProfile {
  // From the system.
  std::uint64_t load_peak = 0;
  std::uint64_t run_peak = 0;
  std::uint64_t code = 0;           // Pages of the program and its libraries.
  std::uint64_t mapped_model = 0;   // Pages of the model's own files.
  std::uint64_t held_for_runs = 0;  // After runs, beyond what a session holds that has not run.
  // Of another process, whose allocators keep no free memory.
  std::uint64_t needed_by_runs = 0;  // The most that the inputs and a run add.
  std::uint64_t weight_copies = 0;   // What the loaded session holds.

  // From the allocators, which do not know what is resident.
  std::uint64_t runtime_heap = 0;             // In use once no session is left.
  std::optional<std::uint64_t> arena_in_use;  // The most that a run had, by the runtime's count.

  // Derived.
  std::uint64_t weights = 0;
  std::uint64_t cache = 0;
  std::optional<Activations> activations;
};

}  // namespace opmeter
