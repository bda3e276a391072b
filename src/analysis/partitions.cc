#include "analysis/partitions.h"

#include <algorithm>
#include <map>

#include "analysis/operator_times.h"
#include "core/profile/kernels.h"

namespace opmeter {
namespace {

// XNNPACK accelerates the CPU, and is itself what a GPU falls back to.
int RankOfBackend(std::string_view backend) {
  if (backend.empty() || backend == "CPU") return 0;
  return backend == "XNNPACK" || backend == "Xnnpack" ? 1 : 2;
}

void AddToGroup(Group& group, const OperatorSummary& op) {
  ++group.operators;
  group.time += op.self;
}

Fallback FindFallback(const Profile& profile, const std::vector<OperatorSummary>& operators,
                      const std::string& backend) {
  // A loop or a branch only calls subgraphs, which a backend may have taken.
  const Table<OpId, std::uint8_t> is_container = Containers(profile);
  Fallback fallback{backend};
  std::map<std::string, Nanos> by_type;
  for (const OperatorSummary& op : operators) {
    if (IsCopy(op)) {
      AddToGroup(fallback.copies, op);
    } else if (op.is_dispatch) {
      AddToGroup(fallback.dispatch, op);
    } else if (FellBack(op, backend) && is_container[op.id] == 0) {
      AddToGroup(fallback.operators, op);
      by_type[op.type] += op.self;
    }
  }
  for (const auto& [type, time] : by_type) fallback.types.push_back(type);
  std::ranges::stable_sort(fallback.types, std::greater(),
                           [&](const std::string& type) { return by_type[type]; });
  return fallback;
}

}  // namespace

bool IsCopy(const OperatorSummary& op) {
  return op.link == Link::kInserted &&
         (op.type.starts_with("Memcpy") || op.type == "CopyInputs" || op.type == "CopyOutputs");
}

bool FellBack(const OperatorSummary& op, std::string_view backend) {
  return RankOfBackend(op.backend) < RankOfBackend(backend) && !IsCopy(op) && !op.is_dispatch &&
         op.type != "AllocateTensors";
}

void AddPartitions(const Profile& profile, Summary& summary) {
  if (summary.operators.empty() || !profile.source.traits->has_partitions) return;
  const std::string& backend = std::ranges::max_element(summary.operators, {}, [](const auto& op) {
                                 return RankOfBackend(op.backend);
                               })->backend;
  if (RankOfBackend(backend) == 0) return;
  Fallback& fallback = summary.fallback.emplace(FindFallback(profile, summary.operators, backend));
  for (Group* group : {&fallback.operators, &fallback.copies, &fallback.dispatch})
    group->share = summary.ShareOf(group->time, Clock::kHost);
  if (profile.aggregates) return;

  // Operators are numbered in the order of their first calls.
  std::map<OpId, const OperatorSummary*> in_order;
  for (const OperatorSummary& op : summary.operators) in_order[op.id] = &op;
  std::pair<OpId, std::uint32_t> last_graph;
  for (const auto& [id, op] : in_order) {
    if (IsCopy(*op) || op->is_dispatch || op->type == kKernelType) continue;
    const std::pair graph(profile.operators[id].parent, profile.operators[id].branch);
    const bool left_graph =
        std::exchange(last_graph, graph) != graph && RankOfBackend(op->backend) > 0;
    if (summary.partitions.empty() || summary.partitions.back().backend != op->backend ||
        left_graph)
      summary.partitions.push_back({.backend = op->backend, .first = op->label});
    Partition& partition = summary.partitions.back();
    ++partition.operators;
    partition.time += op->self;
    partition.last = op->label;
  }
}

}  // namespace opmeter
