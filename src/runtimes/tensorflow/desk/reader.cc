#include "runtimes/tensorflow/desk/reader.h"

#include <fmt/format.h>

#include <climits>
#include <unordered_set>

#include "formats/tensorflow/models.h"
#include "runtimes/tensorflow/desk/flatten.h"
#include "runtimes/tensorflow/desk/names.h"
#include "runtimes/tensorflow/types.h"

namespace opmeter::tensorflow {
namespace {

std::string_view KindOf(std::string_view bytes) {
  constexpr std::size_t kHead = 4096;
  return ModelKind(bytes.substr(0, kHead));
}

TensorSpec SpecOf(const std::string& name, const std::string& tensor, int type = 0,
                  const stored::Sizes& sizes = {}) {
  TensorSpec spec{name, TypeNumbered(type), {}, TensorName(tensor)};
  for (const auto& axis : sizes.axes())
    spec.dimensions.push_back({axis.size() < 0 ? std::nullopt : std::optional(axis.size())});
  return spec;
}

// A sparse or ragged output is fetched as its parts.
void AddOutput(const std::string& name, const stored::Endpoint& end, std::vector<TensorSpec>& to) {
  if (end.has_sparse()) {
    to.push_back(SpecOf(name + ".indices", end.sparse().indices()));
    to.push_back(SpecOf(name + ".values", end.sparse().values()));
    to.push_back(SpecOf(name + ".dense_shape", end.sparse().dense_shape()));
  } else if (end.has_composite()) {
    for (int i = 0; i < end.composite().parts_size(); ++i)
      AddOutput(fmt::format("{}.{}", name, i), end.composite().parts(i), to);
  } else {
    to.push_back(SpecOf(name, end.tensor()));
  }
}

void AddSignature(const std::string& name, const stored::Signature& from, Model& model) {
  Signature& signature = model.signatures.emplace_back(Signature{name});
  for (const auto& input : from.inputs()) {
    const stored::Endpoint& end = input.value();
    const int type = end.tensor().empty() ? 0 : end.type();
    signature.inputs.push_back(SpecOf(input.key(), end.tensor(), type, end.shape()));
    if (end.shape().has_no_rank()) model.graph.inputs_without_rank.insert(TensorName(end.tensor()));
  }
  for (const auto& output : from.outputs())
    AddOutput(output.key(), output.value(), signature.outputs);
  // A map's entries are saved in any order.
  std::ranges::sort(signature.inputs, {}, &TensorSpec::name);
  std::ranges::sort(signature.outputs, {}, &TensorSpec::name);
}

Result<Model> ModelOf(const stored::SavedModel& saved) {
  // The graph for serving, and of several the one with no tag such as "tpu" beside that.
  const stored::MetaGraph& meta =
      *std::ranges::min_element(saved.meta_graphs(), {}, [](const stored::MetaGraph& one) {
        const auto& tags = one.facts().tags();
        return std::pair(std::ranges::count(tags, "serve") == 0, tags.size());
      });
  Model model{.format = kSavedModel};
  OPMETER_ASSIGN(model.graph, Flatten(meta.graph()));
  model.tags.assign(meta.facts().tags().begin(), meta.facts().tags().end());
  for (const auto& entry : meta.signatures()) {
    // These name the nodes that initialise or train it.
    if (!entry.key().starts_with("__saved_model_")) AddSignature(entry.key(), entry.value(), model);
  }
  std::ranges::sort(model.signatures, {}, &Signature::name);
  return model;
}

bool CouldBeOutput(const stored::Node& node) {
  const std::string& type = node.type();
  return !node.inputs().empty() && !type.starts_with("Assign") && !type.starts_with("Save") &&
         !type.starts_with("InitializeTable") && !type.starts_with("LookupTableImport") &&
         !IsOneOf(type,
                  {"Assert", "Const", "NoOp", "PlaceholderWithDefault", "VarIsInitializedOp"});
}

Result<Model> ModelOf(const stored::Graph& graph) {
  // Until then, a placeholder of any shape was saved as one with no axes.
  constexpr int kFirstWithScalars = 22;
  Model model;
  OPMETER_ASSIGN(model.graph, Flatten(graph));
  std::unordered_set<std::string_view> used;
  for (const stored::Node& node : graph.nodes()) {
    for (const std::string& input : node.inputs()) used.insert(NodeOf(input));
  }
  Signature& all = model.signatures.emplace_back();
  for (const stored::Node& node : graph.nodes()) {
    if (IsOneOf(node.type(), {"Placeholder", "PlaceholderV2"})) {
      const stored::Attribute::Value& sizes = AttributeOf(node, "shape");
      all.inputs.push_back(
          SpecOf(node.name(), node.name(), AttributeOf(node, "dtype").type(), sizes.shape()));
      const bool is_old = graph.versions().producer() < kFirstWithScalars;
      if (!sizes.has_shape() || sizes.shape().has_no_rank() ||
          (is_old && sizes.shape().axes().empty())) {
        model.graph.inputs_without_rank.insert(all.inputs.back().tensor);
      }
    } else if (!used.contains(node.name()) && CouldBeOutput(node)) {
      all.outputs.push_back(SpecOf(node.name(), node.name()));
    }
  }
  return model;
}

template <typename Message>
Result<Model> Parse(std::string_view bytes, std::string_view kind) {
  Message message;
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return ModelOf(message);
  return BadInput(fmt::format(
      "it is a TensorFlow {} that is damaged or cut short; download or export it again", kind));
}

}  // namespace

bool RecognisesModel(std::string_view bytes) { return !KindOf(bytes).empty(); }

Result<Model> ReadModel(std::string_view bytes) {
  const std::string_view kind = KindOf(bytes);
  if (bytes.starts_with("node {") || bytes.starts_with("saved_model_schema_version:")) {
    return BadInput(fmt::format(
        "it is a TensorFlow {} in the text format; save it as binary, with as_text=False", kind));
  }
  if (bytes.size() > INT_MAX)
    return TooLarge("TensorFlow cannot read a graph over 2 GiB; keep the weights in variables");
  return kind == "SavedModel" ? Parse<stored::SavedModel>(bytes, kind)
                              : Parse<stored::Graph>(bytes, kind);
}

}  // namespace opmeter::tensorflow
