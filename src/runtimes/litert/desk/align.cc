#include "runtimes/litert/desk/align.h"

#include <algorithm>
#include <cstdint>

namespace opmeter::tflite {
namespace {

constexpr std::size_t kMostCells = 50'000'000;

// A state is how many operators and nodes are accounted for.
struct Move {
  std::size_t ops;
  std::size_t nodes;
  Cost cost;
  std::size_t node;  // The node that the operator stands for.
};

// In the order in which they are preferred.
void ForEachMove(const Costs& costs, std::size_t op, std::size_t node, auto visit) {
  const bool has_op = op < costs.op_alone.size();
  const bool has_node = node < costs.node_alone.size();
  if (has_op && node > 0) visit(Move{op + 1, node, costs.as_rest_of(op, node - 1), node - 1});
  if (has_op && has_node) visit(Move{op + 1, node + 1, costs.as_node(op, node), node});
  if (has_node) visit(Move{op, node + 1, costs.node_alone[node], kNoNode});
  if (has_op) visit(Move{op + 1, node, costs.op_alone[op], kNoNode});
}

}  // namespace

Alignment Align(const Costs& costs) {
  const std::size_t ops = costs.op_alone.size();
  const std::size_t width = costs.node_alone.size() + 1;
  if ((ops + 1) * width > kMostCells) return {};
  // From each state to the end.
  std::vector<std::uint32_t> least((ops + 1) * width, UINT32_MAX);
  const auto via = [&](const Move& move) {
    return move.cost + least[move.ops * width + move.nodes];
  };
  least.back() = 0;
  for (std::size_t state = least.size() - 1; state-- > 0;) {
    ForEachMove(costs, state / width, state % width,
                [&](const Move& move) { least[state] = std::min(least[state], via(move)); });
  }

  Alignment alignment{std::vector(ops, kNoNode), std::vector<std::set<std::size_t>>(ops)};
  std::vector<bool> reached(least.size());
  reached[0] = true;
  std::size_t chosen = 0;
  for (std::size_t state = 0; state < least.size(); ++state) {
    if (!reached[state]) continue;
    const std::size_t op = state / width;
    ForEachMove(costs, op, state % width, [&](const Move& move) {
      if (via(move) != least[state]) return;
      const std::size_t next = move.ops * width + move.nodes;
      reached[next] = true;
      if (move.ops > op) alignment.choices[op].insert(move.node);
      if (chosen != state) return;
      chosen = next;
      if (move.ops > op) alignment.nodes[op] = move.node;
    });
  }
  return alignment;
}

}  // namespace opmeter::tflite
