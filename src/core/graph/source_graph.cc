#include "core/graph/source_graph.h"

#include <algorithm>

namespace opmeter::link {
namespace {

std::optional<Position> Find(const auto& map, auto key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

SourceGraph::SourceGraph(const Graph& graph, const SourceGraph* outer)
    : graph_(graph), outer_(outer), outputs_(graph.outputs.begin(), graph.outputs.end()) {
  for (const auto& [name, shape] : graph.constants) constants_.insert(name);
  for (Position position = 0; position < size(); ++position) {
    const Node& node = graph.nodes[position];
    if (!node.name.empty()) named_.emplace(node.name, position);
    numbered_.emplace(node.index, position);
    for (const std::string& input : node.inputs) consumers_[input].push_back(position);
    const bool is_constant =
        !node.inputs.empty() &&
        std::ranges::all_of(node.inputs, [&](const std::string& name) { return IsConstant(name); });
    for (const std::string& output : node.outputs) {
      if (output.empty()) continue;
      producers_.emplace(output, position);
      if (is_constant) constants_.insert(output);
    }
    if (DoesNothing(node.type) && !node.inputs.empty() && !node.outputs.empty()) {
      originals_.emplace(node.outputs[0], Original(node.inputs[0]));
    }
  }
  consumers_.erase("");
}

std::optional<Position> SourceGraph::Named(std::string_view name) const {
  return Find(named_, name);
}

std::optional<Position> SourceGraph::Numbered(std::uint32_t index) const {
  return Find(numbered_, index);
}

std::optional<Position> SourceGraph::Producer(std::string_view tensor) const {
  return Find(producers_, tensor);
}

std::span<const Position> SourceGraph::Consumers(std::string_view tensor) const {
  const auto found = consumers_.find(tensor);
  return found == consumers_.end() ? std::span<const Position>() : found->second;
}

bool SourceGraph::IsConstant(std::string_view tensor) const {
  return tensor.empty() || constants_.contains(tensor) ||
         (outer_ != nullptr && outer_->IsConstant(tensor));
}

const TensorFacts* SourceGraph::Stored(std::string_view tensor) const {
  const auto found = graph_.tensors.find(std::string(tensor));
  if (found != graph_.tensors.end()) return &found->second;
  return outer_ == nullptr ? nullptr : outer_->Stored(tensor);
}

std::string_view SourceGraph::Original(std::string_view tensor) const {
  const auto found = originals_.find(tensor);
  return found == originals_.end() ? tensor : found->second;
}

NodeLink SourceGraph::LinkTo(Position core, const Region& region) const {
  NodeLink link{Link::kLinked, {core}};
  for (const Position position : region) {
    if (position != core && !DoesNothing((*this)[position].type)) link.nodes.push_back(position);
  }
  return link;
}

}  // namespace opmeter::link
