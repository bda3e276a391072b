#include "runtimes/onnxruntime/desk/taps.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/graph/source_graph.h"
#include "runtimes/onnxruntime/desk/onnx_file.h"
#include "runtimes/onnxruntime/desk/ort_reader.h"
#include "runtimes/onnxruntime/desk/patterns/view.h"
#include "runtimes/onnxruntime/info.h"

namespace opmeter::onnxruntime {
namespace {

namespace patterns = onnx::patterns;
namespace stored = onnx::stored;

std::string WithoutEnding(const std::string& name, std::string_view ending) {
  return name.substr(0, name.size() - (name.ends_with(ending) ? ending.size() : 0));
}

Result<const Graph*> GraphToTap(const Model& model, const Options& /*options*/) {
  if (model.format == ort::kOrtFormat)
    return Unsupported("a file in the ORT format cannot be changed; give the .onnx file");
  return &model.graph;
}

std::vector<Tappable> ListTappable(const Graph& graph, const Graph* executed) {
  const link::SourceGraph source(graph, nullptr);
  const link::SourceGraph fused(executed == nullptr ? graph : *executed, nullptr);
  std::map<std::string, std::string> tensors;  // By the float tensor's name.
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) {
      if (source.IsConstant(output) || !fused.Producer(output)) continue;
      // These endings are those of ONNX Runtime's quantiser, for its two formats.
      std::string name = output;
      if (node.type == "QuantizeLinear" && !node.inputs.empty() && source.Producer(node.inputs[0]))
        name = WithoutEnding(node.inputs[0], "_QuantizeLinear_Input");
      if (node.type.starts_with("QLinear") || node.type == "QGemm")
        name = WithoutEnding(output, "_quantized");
      // The later of two is the one that the next layer reads.
      tensors[name] = output;
    }
  }
  std::vector<Tappable> all;
  for (const auto& [name, tensor] : tensors) all.push_back({tensor, name});
  return all;
}

void KeepLayouts(Options& options) {
  if (options.Text(kOptLevel) == kOptLevel.usual) options.Set(kOptLevel, "extended");
}

struct Quantisation {
  Scale scale;
  int type = patterns::kFloat;
};

// Its type is float if the tensor is not quantised by one scale.
Quantisation QuantisationOf(const patterns::View& view, const std::string& tensor) {
  const stored::Node* const node = view.Producer(tensor, " QuantizeLinear ");
  const std::string stem = WithoutEnding(tensor, "_quantized");
  const std::string step(node != nullptr ? patterns::InputOf(*node, 1) : stem + "_scale");
  const std::string zero(node != nullptr ? patterns::InputOf(*node, 2) : stem + "_zero_point");
  const std::optional<double> size = view.Scalar(step);
  if (!size || (node == nullptr && stem == tensor)) return {};
  constexpr int kUint8 = 2;
  return {{*size, view.Scalar(zero).value_or(0)}, zero.empty() ? kUint8 : view.FactsOf(zero).type};
}

void DeclareCut(const std::string& name, int type, std::size_t rank, stored::Value& input) {
  input.set_name(name);
  stored::TensorType& tensor = *input.mutable_type()->mutable_tensor();
  tensor.set_element_type(type);
  for (stored::TensorShape& shape = *tensor.mutable_shape(); rank > 0; --rank) shape.add_axes();
}

void Rename(auto& tensors, const std::map<std::string, std::string>& names) {
  for (std::string& tensor : tensors) {
    if (const auto found = names.find(tensor); found != names.end()) tensor = found->second;
  }
}

Result<TappedModel> WriteTapped(const std::filesystem::path& model, const Options& /*options*/,
                                std::span<const Tap> taps, const std::filesystem::path& copy) {
  OPMETER_ASSIGN(onnx::File file, onnx::LoadFile(model));
  stored::Graph& graph = *file.model.mutable_graph();
  const patterns::View view(file.model, graph, nullptr);
  TappedModel tapped;
  std::map<std::string, std::string> cuts;
  std::map<std::string, std::string> sums;
  for (const auto& [tensor, cut_rank, adds] : taps) {
    auto [scale, type] = QuantisationOf(view, tensor);
    const std::string input = cut_rank ? tensor + ":fed" : "";
    if (type != patterns::kFloat) {
      tapped.scales.outputs[tensor] = tapped.scales.inputs[input] = scale;
    } else if (const int known = view.FactsOf(tensor).type; known != 0) {
      type = known;
    }
    tapped.outputs.push_back(tensor);
    tapped.inputs.push_back(input);
    if (!adds && std::ranges::count(graph.outputs(), tensor, &stored::Value::name) == 0)
      graph.add_outputs()->set_name(tensor);
    if (!cut_rank) continue;
    DeclareCut(input, type, *cut_rank, *graph.add_inputs());
    (adds ? sums : cuts)[tensor] = adds ? tensor + ":own" : input;
  }
  for (stored::Node& node : *graph.mutable_nodes()) {
    Rename(*node.mutable_inputs(), cuts);
    Rename(*node.mutable_outputs(), sums);
  }
  // The runtime sorts the nodes itself.
  for (const auto& [tensor, own] : sums) {
    stored::Node& sum = *graph.add_nodes();
    sum.set_type("Add");
    sum.add_inputs(own);
    sum.add_inputs(tensor + ":fed");
    sum.add_outputs(tensor);
  }
  OPMETER_TRY(onnx::SaveFile(std::move(file), copy));
  if (exists(onnx::DataFileOf(copy))) tapped.parts = {onnx::DataFileOf(copy).filename()};
  return tapped;
}

}  // namespace

const Tapper kTapper = {GraphToTap, ListTappable, KeepLayouts, WriteTapped};

}  // namespace opmeter::onnxruntime
