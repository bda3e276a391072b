#include "runtimes/onnxruntime/desk/optimize/interface.h"

#include <fmt/format.h>

#include "core/profile/words.h"

namespace opmeter::onnx {
namespace {

std::set<std::string> NamesOf(const auto& rows) {
  std::set<std::string> names;
  for (const auto& row : rows) names.insert(row.name());
  return names;
}

// Exporters do that. Where only some are listed, they may be defaults that an app replaces.
bool ListsEveryWeight(const stored::Graph& graph) {
  return std::ranges::includes(NamesOf(graph.inputs()), NamesOf(graph.initializers())) &&
         std::ranges::any_of(graph.initializers(),
                             [](const stored::Tensor& one) { return one.shape_size() >= 2; });
}

Status TakeOpsets(stored::Model& made, std::string_view allowed, stored::Model& model) {
  if (OpsetOf(made) != OpsetOf(model) && allowed != kAllowNewerOpset)
    return Unsupported(fmt::format("the tool changed the opset to {}", OpsetOf(made)));
  const std::set<std::string> before = DomainsOf(model);
  const std::set<std::string> after = DomainsOf(made);
  for (const stored::Opset& opset : made.opsets()) {
    const std::string& domain = opset.domain();
    if (!IsStandard(domain) && (before.contains(domain) || !after.contains(domain))) continue;
    if (!IsStandard(domain) && allowed != kAllowRuntimeOps)
      return Unsupported(fmt::format("the tool added operators from the domain {}", domain));
    auto& opsets = *model.mutable_opsets();
    const auto own = std::ranges::find_if(opsets, [&](const stored::Opset& one) {
      return one.domain() == domain || (IsStandard(one.domain()) && IsStandard(domain));
    });
    if (own == opsets.end())
      *model.add_opsets() = opset;
    else
      own->set_version(opset.version());
  }
  if (allowed == kAllowNewerOpset)
    model.set_ir_version(std::max(model.ir_version(), made.ir_version()));
  return {};
}

}  // namespace

std::set<std::string> DomainsOf(stored::Model& model) {
  std::set<std::string> domains;
  const auto add = [&](const auto& holder) {
    for (const stored::Node& node : holder.nodes()) {
      if (!IsStandard(node.domain())) domains.insert(node.domain());
    }
  };
  ForEachGraph(*model.mutable_graph(), add);
  for (const stored::Function& function : model.functions()) add(function);
  return domains;
}

bool MakeInitializersConstant(stored::Model& model) {
  stored::Graph& graph = *model.mutable_graph();
  std::set<std::string> weights = NamesOf(graph.initializers());
  if (model.ir_version() >= kFirstToOverride && !ListsEveryWeight(graph)) {
    std::set<std::string> of_layers;
    for (const stored::Node& node : graph.nodes()) {
      if (node.inputs_size() > 1 &&
          IsIn(" BatchNormalization Conv ConvTranspose Gemm LayerNormalization MatMul ",
               node.type()))
        of_layers.insert(node.inputs().begin() + 1, node.inputs().end());
    }
    std::erase_if(weights, [&](const std::string& name) { return !of_layers.contains(name); });
  }
  const int before = graph.inputs_size();
  EraseIf(*graph.mutable_inputs(),
          [&](const stored::Value& input) { return weights.contains(input.name()); });
  model.set_ir_version(std::max(model.ir_version(), kFirstToOverride));
  return graph.inputs_size() != before;
}

bool FixSizes(const Ingredients& ingredients, stored::Model& model) {
  bool has_changed = false;
  for (stored::Value& input : *model.mutable_graph()->mutable_inputs()) {
    const auto wanted = ingredients.inputs.find(input.name());
    if (wanted == ingredients.inputs.end() || !input.type().tensor().has_shape()) continue;
    auto& axes = *input.mutable_type()->mutable_tensor()->mutable_shape()->mutable_axes();
    for (int i = 0; i < std::min<std::ptrdiff_t>(axes.size(), std::ssize(wanted->second)); ++i) {
      const std::optional<std::int64_t> size = wanted->second[i].size;
      if (!size || (axes[i].has_size() && axes[i].size() >= 0)) continue;
      axes[i].clear_name();
      axes[i].set_size(*size);
      has_changed = true;
    }
  }
  return has_changed;
}

void RemoveDefaults(stored::Model& model) {
  const std::set<std::string> inputs = NamesOf(model.graph().inputs());
  EraseIf(*model.mutable_graph()->mutable_initializers(),
          [&](const stored::Tensor& tensor) { return inputs.contains(tensor.name()); });
}

std::map<std::string, int> CountOperators(stored::Model& model) {
  std::map<std::string, int> counts;
  ForEachGraph(*model.mutable_graph(), [&](const stored::Graph& graph) {
    for (const stored::Node& node : graph.nodes()) ++counts[node.type()];
  });
  counts.erase("Constant");
  counts.erase("Identity");
  return counts;
}

Status TakeGraph(stored::Model made, std::string_view allowed, stored::Model& model) {
  OPMETER_TRY(TakeOpsets(made, allowed, model));
  stored::Graph& graph = *model.mutable_graph();
  stored::Graph& other = *made.mutable_graph();
  const std::set<std::string> inputs = NamesOf(graph.inputs());
  const std::set<std::string> kept = NamesOf(other.initializers());
  for (const stored::Tensor& tensor : graph.initializers()) {
    if (inputs.contains(tensor.name()) && !kept.contains(tensor.name()))
      *other.add_initializers() = tensor;
  }
  graph.mutable_nodes()->Swap(other.mutable_nodes());
  graph.mutable_initializers()->Swap(other.mutable_initializers());
  graph.mutable_sparse_initializers()->Swap(other.mutable_sparse_initializers());
  graph.mutable_value_infos()->Swap(other.mutable_value_infos());
  model.mutable_functions()->Swap(made.mutable_functions());
  std::set<std::string> declared = NamesOf(graph.inputs());
  declared.merge(NamesOf(graph.outputs()));
  EraseIf(*graph.mutable_value_infos(),
          [&](const stored::Value& value) { return declared.contains(value.name()); });
  return {};
}

}  // namespace opmeter::onnx
