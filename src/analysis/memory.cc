#include "analysis/memory.h"

#include <algorithm>
#include <map>

namespace opmeter {

MemorySummary SplitMemory(const MemoryProfile& memory) {
  // No part is what the others leave of the peak, so the unexplained rest is a check on them.
  MemorySummary summary{.profile = memory};
  summary.parts = {
      {"weights", "weights, mapped from the model's files", memory.mapped_model, true},
      {"weight_copies", "weights, in the runtime's own copies", memory.weight_copies, true}};
  if (memory.activations) {
    summary.parts.push_back({"activations", "live activations", memory.activations->peak.bytes});
    if (memory.cache > 0) summary.parts.push_back({"kv_cache", "KV cache", memory.cache});
  } else {
    summary.parts.push_back(
        {"working_memory", "all that a run needs", memory.needed_by_runs, true});
  }
  summary.parts.push_back({"allocator_slack", "allocators' slack",
                           Beyond(memory.held_for_runs, memory.needed_by_runs), true});
  summary.parts.push_back(
      {"runtime", "the runtime itself", memory.code + memory.runtime_heap, true});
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
