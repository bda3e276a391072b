#include "runtimes/tensorflow/desk/calls.h"

#include <fmt/format.h>

#include <unordered_set>

#include "runtimes/tensorflow/desk/names.h"
#include "runtimes/tensorflow/desk/reader.h"

namespace opmeter::tensorflow {
namespace {

using NodesByName = std::unordered_map<std::string_view, const Node*>;

std::string ListNames(const auto& items) {
  constexpr std::size_t kMost = 12;
  std::string list;
  for (std::size_t i = 0; i < std::min(items.size(), kMost); ++i)
    list += (i == 0 ? "" : ", ") + items[i].name;
  return items.size() > kMost ? fmt::format("{} and {} more", list, items.size() - kMost) : list;
}

void AddOnce(const TensorSpec& output, std::vector<TensorSpec>& outputs) {
  if (std::ranges::count(outputs, output.name, &TensorSpec::name) == 0) outputs.push_back(output);
}

Result<Signature> CallOfSavedModel(const Model& model, const std::string& wanted,
                                   const std::vector<std::string>& output_names) {
  if (model.signatures.empty()) {
    return BadInput(
        "it has no signature to call; export it again with tf.saved_model.save(..., "
        "signatures=...), or with Keras's model.export");
  }
  OPMETER_ASSIGN(const Signature* chosen, ChooseSignature(model, wanted));
  const Signature& whole = *chosen;
  if (whole.outputs.empty()) {
    return BadInput(fmt::format(
        "signature {} has no output to compute; choose another with --signature", whole.name));
  }
  if (output_names.empty()) return whole;
  Signature call{whole.name, whole.inputs};
  for (const std::string& name : output_names) {
    auto output = std::ranges::find(whole.outputs, name, &TensorSpec::name);
    if (output == whole.outputs.end())
      output = std::ranges::find(whole.outputs, TensorName(name), &TensorSpec::tensor);
    if (output == whole.outputs.end()) {
      return BadInput(fmt::format("--output-name {}: the model's outputs are {}", name,
                                  ListNames(whole.outputs)));
    }
    AddOnce(*output, call.outputs);
  }
  return call;
}

std::unordered_set<std::string_view> NodesNeededFor(const std::vector<TensorSpec>& outputs,
                                                    const NodesByName& nodes) {
  std::unordered_set<std::string_view> needed;
  std::vector<std::string_view> waiting;
  for (const TensorSpec& output : outputs) waiting.push_back(NodeOf(output.tensor));
  while (!waiting.empty()) {
    const auto node = nodes.find(waiting.back());
    waiting.pop_back();
    if (node == nodes.end() || !needed.insert(node->first).second) continue;
    for (const std::string& input : node->second->inputs) waiting.push_back(NodeOf(input));
  }
  return needed;
}

// Freezing leaves the weights that nothing uses, each with a node that reads it.
std::vector<TensorSpec> CandidatesOf(const Model& model) {
  std::vector<TensorSpec> ends = model.signatures.front().outputs;
  std::erase_if(ends,
                [&](const TensorSpec& end) { return model.graph.constants.contains(end.tensor); });
  return ends;
}

Result<Signature> CallOfGraph(const Model& model, const std::vector<std::string>& output_names) {
  NodesByName nodes;
  for (const Node& node : model.graph.nodes) nodes.emplace(node.name, &node);
  const std::vector<TensorSpec> ends = CandidatesOf(model);
  const std::string hint = ends.empty() ? "" : "; the graph ends in " + ListNames(ends);
  Signature call{"", model.signatures.front().inputs};
  for (const std::string& name : output_names) {
    if (!nodes.contains(NodeOf(name)))
      return BadInput(fmt::format("--output-name {}: there is no such node{}", name, hint));
    AddOnce({.name = name, .tensor = TensorName(name)}, call.outputs);
  }
  if (output_names.empty()) {
    // Exporters mark outputs with Identity nodes. Other loose ends may be left from training.
    const auto is_marked = [&](const TensorSpec& end) {
      const auto node = nodes.find(end.name);
      return node != nodes.end() && node->second->type == "Identity";
    };
    if (ends.empty() || (ends.size() > 1 && !std::ranges::all_of(ends, is_marked)))
      return BadInput(
          "opmeter cannot tell which nodes are its outputs, so give each with --output-name" +
          hint);
    call.outputs = ends;
  }
  const auto needed = NodesNeededFor(call.outputs, nodes);
  for (const Node& node : model.graph.nodes) {
    if (!IsVariable(node.type) || !needed.contains(node.name)) continue;
    return BadInput(
        fmt::format("it is a graph that is not frozen, and has no value for its variable {}; "
                    "freeze it, or export a SavedModel",
                    node.name));
  }
  std::erase_if(call.inputs, [&](const TensorSpec& input) { return !needed.contains(input.name); });
  return call;
}

}  // namespace

Result<Signature> ChooseCall(const Model& model, const std::string& signature,
                             const std::vector<std::string>& output_names) {
  if (model.format == kSavedModel) return CallOfSavedModel(model, signature, output_names);
  if (signature.empty()) return CallOfGraph(model, output_names);
  return BadInput(fmt::format("--signature {}: a frozen graph has no signatures; use --output-name",
                              signature));
}

bool HasVariables(const Model& model) {
  return std::ranges::any_of(model.graph.nodes, IsVariable, &Node::type);
}

}  // namespace opmeter::tensorflow
