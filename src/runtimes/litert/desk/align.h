#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <vector>

#include "runtimes/litert/desk/kernels.h"

namespace opmeter::tflite {

// Operators and nodes are both numbered in their order.
struct Costs {
  std::function<Cost(std::size_t op, std::size_t node)> as_node;
  std::function<Cost(std::size_t op, std::size_t node)> as_rest_of;
  std::vector<Cost> op_alone;
  std::vector<Cost> node_alone;
};

inline constexpr std::size_t kNoNode = -1;

struct Alignment {
  std::vector<std::size_t> nodes;              // For each operator, in one cheapest account.
  std::vector<std::set<std::size_t>> choices;  // And in all of them. Both may hold kNoNode.
};

// Pairs operators with nodes, keeping the order of both. Empty if there are too many.
Alignment Align(const Costs& costs);

}  // namespace opmeter::tflite
