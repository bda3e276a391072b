#include "analysis/memory.h"

#include <algorithm>
#include <map>

namespace opmeter {
namespace {

std::uint64_t Beyond(std::uint64_t amount, std::uint64_t other) {
  return amount - std::min(amount, other);
}

}  // namespace

MemorySummary SplitMemory(const MemoryProfile& memory) {
  // Each of these three has its own measurements, and none is what the others leave of the peak.
  const std::uint64_t of_runtime = memory.code + memory.runtime_heap;
  const std::uint64_t of_model =
      memory.mapped_model + std::min(memory.loaded_session, memory.used_session);
  const std::uint64_t of_runs =
      Beyond(memory.used_session, memory.loaded_session) + memory.free_heap;

  // Weights that no run reads, such as most of an embedding's rows, may never become resident.
  const std::uint64_t weights = std::min(memory.weights, of_model);
  const std::uint64_t live = memory.activations ? memory.activations->peak.bytes : 0;
  MemorySummary summary{.profile = memory};
  summary.parts = {{"weights", "weights", weights, weights < memory.weights},
                   {"weight_copies", "the runtime's copies of weights", of_model - weights, true}};
  if (memory.activations) summary.parts.push_back({"activations", "live activations", live});
  if (memory.cache > 0) summary.parts.push_back({"kv_cache", "KV cache", memory.cache});
  summary.parts.push_back(
      {memory.activations ? "allocator_slack" : "working_memory",
       memory.activations ? "allocators' slack" : "activations and allocators' slack",
       Beyond(of_runs, live + memory.cache), true});
  summary.parts.push_back({"runtime", "the runtime itself", of_runtime, true});
  summary.unexplained = static_cast<std::int64_t>(memory.run_peak);
  for (const MemoryPart& part : summary.parts)
    summary.unexplained -= static_cast<std::int64_t>(part.bytes);
  return summary;
}

MemoryChange ExplainMemory(const Both<MemoryProfile>& sides) {
  MemoryChange change{{SplitMemory(sides[0]), SplitMemory(sides[1])}};
  std::map<std::string, Both<std::uint64_t>> tensors;
  for (const std::size_t side : {0, 1}) {
    const std::optional<Activations>& activations = sides[side].activations;
    if (!activations) return change;
    for (const LiveTensor& one : activations->live_at_peak) tensors[one.tensor][side] += one.bytes;
  }
  for (const auto& [name, bytes] : tensors) {
    if (bytes[0] != bytes[1]) change.tensors.push_back({name, bytes});
  }
  std::ranges::stable_sort(change.tensors, std::greater(), [](const TensorChange& one) {
    return Beyond(one.bytes[0], one.bytes[1]) + Beyond(one.bytes[1], one.bytes[0]);
  });
  return change;
}

}  // namespace opmeter
