#include "analysis/compare/layers.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "analysis/family.h"

namespace opmeter {
namespace {

// Without layer info TensorRT gives no types, but names a layer for the nodes in it, as in
// "fc.weight + QuantizeLinear_255 + Gemm_257". This gives the type of the one that does the work.
std::string_view TypeInName(std::string_view name) {
  constexpr std::array<std::string_view, 4> kLesser = {"quantisation", "data movement", "other",
                                                       "unknown"};
  std::string_view best;
  std::ptrdiff_t best_rank = kLesser.size() + 1;
  while (!name.empty()) {
    std::string_view type = name.substr(0, name.find(" + "));
    name.remove_prefix(std::min(type.size() + 3, name.size()));
    type.remove_prefix(type.rfind('/') + 1);
    type = type.substr(0, type.find_last_not_of("_0123456789") + 1);
    const auto* lesser = std::ranges::find(kLesser, FamilyOf("onnxruntime", type));
    const std::ptrdiff_t rank = lesser == kLesser.end() ? 0 : 1 + lesser - kLesser.begin();
    if (rank < best_rank) best = type;
    best_rank = std::min(best_rank, rank);
  }
  return best;
}

Layer LayerOf(const Profile& profile, const OperatorSummary& op) {
  Layer layer{.op = &op, .type = op.type, .family = op.family};
  if (op.link == Link::kLinked) {
    for (const SourceNodeId node : profile.operators[op.id].source_nodes)
      layer.nodes.push_back(&profile.source_nodes[node]);
  }
  if (!layer.nodes.empty() && !layer.nodes.front()->type.empty()) {
    layer.type = layer.nodes.front()->type;
    layer.family = FamilyOf(profile.source.format, layer.type);
  } else if (op.type.empty()) {
    layer.type = TypeInName(op.name);
    layer.family = FamilyOf("onnxruntime", layer.type);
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
