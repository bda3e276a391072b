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
  // No part is worked out from the peak or from another part, so an error in any of them, derived
  // or measured, shows in the unexplained rest.
  const std::uint64_t held_for_runs =
      Beyond(memory.used_session, memory.loaded_session) + memory.free_heap;
  MemorySummary summary{.profile = memory};
  summary.parts = {{"weights", "weights, mapped from the model's files", memory.mapped_model, true},
                   {"weight_copies", "weights, in the runtime's own copies",
                    std::min(memory.loaded_session, memory.used_session), true}};
  if (memory.activations) {
    summary.parts.push_back({"activations", "live activations", memory.activations->peak.bytes});
    if (memory.cache > 0) summary.parts.push_back({"kv_cache", "KV cache", memory.cache});
  } else {
    summary.parts.push_back(
        {"working_memory", "all that a run needs", memory.needed_by_runs, true});
  }
  summary.parts.push_back(
      {"allocator_slack", "allocators' slack", Beyond(held_for_runs, memory.needed_by_runs), true});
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
