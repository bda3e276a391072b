#include "analysis/compare/layers.h"

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <unordered_map>

#include "analysis/family.h"

namespace opmeter {
namespace {

// The exporters spell one module "/layer1/layer1.0/conv1" and "/layer1/0/conv1".
std::string ModuleOf(const SourceNode& node) {
  std::vector<std::string> parts;
  boost::split(parts, node.scope, [](char one) { return one == '/' || one == '.'; });
  std::erase(parts, "");
  const auto repeats = std::ranges::unique(parts, [](const std::string& a, const std::string& b) {
    return a == b && a.find_first_not_of("0123456789") != std::string::npos;
  });
  parts.erase(repeats.begin(), repeats.end());
  return boost::join(parts, "/");
}

Layer LayerOf(const Profile& profile, const OperatorSummary& op) {
  Layer layer{.op = &op, .type = op.apparent_type, .family = op.family};
  if (op.link == Link::kLinked) {
    for (const SourceNodeId node : profile.operators[op.id].source_nodes)
      layer.nodes.push_back(&profile.source_nodes[node]);
  }
  if (!layer.nodes.empty() && !layer.nodes.front()->type.empty()) {
    layer.type = layer.nodes.front()->type;
    layer.family = FamilyOf(profile.source.traits->families, layer.type);
  }
  if (!layer.nodes.empty()) {
    const SourceNode& main = *layer.nodes.front();
    layer.weights = main.weights;
    layer.module = ModuleOf(main);
    // A subgraph numbers its nodes afresh.
    if (profile.operators[op.id].parent == kNo<OpId>) layer.flow = main.flow;
  }
  const auto casts = {"Cast", "CAST", "Convert", "Reformat"};
  layer.is_helper = layer.family == "quantisation" ||
                    std::ranges::count(casts, layer.type.substr(0, layer.type.find(" ("))) > 0 ||
                    op.name.starts_with("Reformatting CopyNode");
  return layer;
}

void Connect(std::vector<Layer>& layers) {
  std::unordered_map<std::string_view, std::size_t> makers;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    for (const SourceNode* node : layers[i].nodes) {
      for (const std::string& tensor : node->outputs) makers[tensor] = i;
    }
  }
  std::vector<bool> has_tensors(layers.size());
  for (std::size_t i = 0; i < layers.size(); ++i) {
    for (const SourceNode* node : layers[i].nodes) {
      has_tensors[i] = has_tensors[i] || !node->outputs.empty();
      for (const std::string& tensor : node->inputs) {
        const auto maker = makers.find(tensor);
        if (maker == makers.end() || maker->second == i) continue;
        layers[i].before.push_back(maker->second);
        layers[maker->second].after.push_back(i);
      }
    }
  }
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (has_tensors[i]) continue;
    if (i > 0) layers[i].before.push_back(i - 1);
    if (i + 1 < layers.size()) layers[i].after.push_back(i + 1);
  }
}

}  // namespace

std::vector<Layer> LayersOf(const Profile& profile, const Summary& summary) {
  Table<OpId, ShapeId> shapes(profile.operators.size(), kNo<ShapeId>);
  for (const Span& span : profile.spans) shapes[span.op] = span.shape;
  std::vector<Layer> layers;
  for (const OperatorSummary& op : summary.operators) {
    layers.push_back(LayerOf(profile, op));
    if (shapes[op.id] != kNo<ShapeId>) layers.back().shape = profile.shapes[shapes[op.id]];
  }
  std::ranges::sort(layers, {}, [](const Layer& layer) { return layer.op->id; });
  Connect(layers);
  return layers;
}

}  // namespace opmeter
