#include "analysis/partitions.h"

#include <algorithm>
#include <map>

namespace opmeter {
namespace {

// XNNPACK accelerates the CPU, and is itself what a GPU falls back to.
int Rank(std::string_view backend) {
  if (backend.empty() || backend == "CPU") return 0;
  return backend == "XNNPACK" || backend == "Xnnpack" ? 1 : 2;
}

// A delegate's node counts, since all that is left in it is dispatch and copies.
bool MovesData(const OperatorSummary& op) {
  return op.link == Link::kInserted && (op.type.starts_with("Memcpy") || op.type == "CopyInputs" ||
                                        op.type == "CopyOutputs" || op.type.starts_with("LITERT_"));
}

void Add(Group& group, const OperatorSummary& op) {
  ++group.operators;
  group.time += op.self;
  group.share += op.share;
}

Fallback FindFallback(const std::vector<OperatorSummary>& operators, const std::string& backend) {
  Fallback fallback{backend};
  std::map<std::string, Nanos> by_type;
  for (const OperatorSummary& op : operators) {
    if (MovesData(op)) {
      Add(fallback.copies, op);
    } else if (Rank(op.backend) < Rank(backend)) {
      Add(fallback.operators, op);
      by_type[op.type] += op.self;
    }
  }
  for (const auto& [type, time] : by_type) fallback.types.push_back(type);
  std::ranges::stable_sort(fallback.types, std::greater(),
                           [&](const std::string& type) { return by_type[type]; });
  return fallback;
}

}  // namespace

void AddPartitions(const Profile& profile, const std::vector<OpId>& ids, Summary& summary) {
  if (ids.empty() || (profile.source.format != "onnxruntime" && profile.source.format != "tflite"))
    return;
  const std::string& backend = std::ranges::max_element(summary.operators, {}, [](const auto& op) {
                                 return Rank(op.backend);
                               })->backend;
  if (Rank(backend) == 0) return;
  summary.fallback = FindFallback(summary.operators, backend);
  if (profile.aggregates) return;

  // Operators are numbered in the order of their first calls.
  std::map<OpId, const OperatorSummary*> in_order;
  for (std::size_t i = 0; i < ids.size(); ++i) in_order[ids[i]] = &summary.operators[i];
  for (const auto& [id, op] : in_order) {
    if (MovesData(*op) || op->type == "Kernel") continue;
    const std::string& name = op->source_nodes.empty() ? op->name : op->source_nodes.front();
    if (summary.partitions.empty() || summary.partitions.back().backend != op->backend)
      summary.partitions.push_back({.backend = op->backend, .first = name});
    Partition& partition = summary.partitions.back();
    ++partition.operators;
    partition.time += op->self;
    partition.last = name;
  }
}

}  // namespace opmeter
