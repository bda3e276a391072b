#pragma once

#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/graph/graph.h"
#include "core/profile/profile.h"

namespace opmeter::link {

// A node's position in its graph. Sorting positions puts producers before consumers.
using Position = std::size_t;
using Region = std::set<Position>;

// What one executed node stands for.
struct NodeLink {
  Link link = Link::kUnknown;
  std::vector<Position> nodes;  // The main one first.
};

// Identity, and Dropout at inference.
inline bool DoesNothing(std::string_view type) { return type == "Identity" || type == "Dropout"; }

// One graph or subgraph of the model, indexed for walking. It borrows the graph.
class SourceGraph {
 public:
  SourceGraph(const Graph& graph, const SourceGraph* outer);

  std::size_t size() const { return graph_.nodes.size(); }
  const Node& operator[](Position position) const { return graph_.nodes[position]; }

  std::optional<Position> Named(std::string_view name) const;
  std::optional<Position> Numbered(std::uint32_t index) const;
  std::optional<Position> Producer(std::string_view tensor) const;
  std::span<const Position> Consumers(std::string_view tensor) const;

  bool IsOutput(std::string_view tensor) const { return outputs_.contains(tensor); }
  // Whether it is a weight, or is computed from weights alone, or is left out.
  bool IsConstant(std::string_view tensor) const;
  // Null unless it is a weight that this graph or one around it holds.
  const TensorFacts* Stored(std::string_view tensor) const;
  // The first name of a tensor that Identity nodes rename.
  std::string_view Original(std::string_view tensor) const;

  // The core, then the region's other nodes that do any work.
  NodeLink LinkTo(Position core, const Region& region) const;

 private:
  const Graph& graph_;
  const SourceGraph* outer_;
  std::unordered_map<std::string_view, Position> named_;
  std::unordered_map<std::uint32_t, Position> numbered_;
  std::unordered_map<std::string_view, Position> producers_;
  std::unordered_map<std::string_view, std::vector<Position>> consumers_;
  std::unordered_map<std::string_view, std::string_view> originals_;
  std::unordered_set<std::string_view> constants_;
  std::unordered_set<std::string_view> outputs_;
};

}  // namespace opmeter::link
