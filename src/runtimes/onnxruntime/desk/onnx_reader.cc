#include "runtimes/onnxruntime/desk/onnx_reader.h"

#include <algorithm>
#include <climits>
#include <set>

#include "core/tensor/elements.h"
#include "formats/onnx/onnx.pb.h"
#include "formats/onnx/tensor.h"
#include "formats/onnx/types.h"
#include "runtimes/onnxruntime/desk/onnx_file.h"
#include "runtimes/onnxruntime/desk/patterns/patterns.h"

namespace opmeter::onnx {
namespace {

using ExternalFiles = std::set<std::string>;

// Such a constant may be an offset that is added to ids.
std::optional<std::int64_t> LargestOf(const stored::Tensor& stored, const Shape& shape) {
  constexpr std::uint64_t kMostElements = 4096;
  const std::uint64_t count = ElementCount(shape).value_or(0);
  if (count == 0 || count > kMostElements) return std::nullopt;
  const Result<Tensor> tensor = ValuesOf(stored);
  if (!tensor.ok() || !IsInteger(tensor->type)) return std::nullopt;
  double largest = INT_MIN;
  for (std::size_t i = 0; i < count; ++i) largest = std::max(largest, GetElement(*tensor, i));
  return static_cast<std::int64_t>(std::min<double>(largest, INT_MAX));
}

std::vector<Dimension> DimensionsOf(const stored::Type& type) {
  std::vector<Dimension> dimensions;
  for (const stored::TensorShape::Axis& axis : type.tensor().shape().axes()) {
    dimensions.push_back(
        {axis.has_size() && axis.size() >= 0 ? std::optional(axis.size()) : std::nullopt,
         axis.name()});
  }
  return dimensions;
}

DeclaredInput DeclarationOf(const stored::Type& type) {
  if (type.has_optional_of()) return {DeclarationOf(type.optional_of().type()).type, true};
  if (type.has_sequence()) return {"a sequence"};
  if (type.has_map()) return {"a map"};
  if (type.has_sparse_tensor()) return {"a sparse tensor"};
  return {TypeName(type.tensor().element_type()), false, DimensionsOf(type)};
}

void ReadConstant(const std::string& name, const stored::Tensor& tensor, Graph& graph,
                  ExternalFiles& files) {
  for (const stored::Pair& entry : tensor.external_data()) {
    if (tensor.location() == 1 && entry.key() == "location") files.insert(entry.value());
  }
  const Shape shape(tensor.shape().begin(), tensor.shape().end());
  graph.constants[name] = shape;
  graph.tensors[name] = {TypeName(tensor.element_type()), shape, "", LargestOf(tensor, shape)};
}

// PyTorch's exporter numbers its nodes, and records the modules round each as a Python list that
// ends with the node: "['', 'layer1', 'layer1.0', 'conv2d']" is in "/layer1/0".
std::string ScopeOf(const stored::Node& node) {
  const auto entry = std::ranges::find(node.metadata(), "pkg.torch.onnx.name_scopes",
                                       [](const stored::Pair& pair) { return pair.key(); });
  if (entry == node.metadata().end()) return "";
  std::string_view list = entry->value();
  const std::size_t end = list.rfind("', '");
  if (end == std::string_view::npos) return "";
  list = list.substr(0, end);
  std::string path(list.substr(list.rfind('\'') + 1));
  std::ranges::replace(path, '.', '/');
  return path.empty() ? "" : "/" + path;
}

Graph ReadGraph(const stored::Graph& from, ExternalFiles& files);

// `from` is a graph or a function.
void ReadNodes(const auto& from, Graph& graph, ExternalFiles& files) {
  for (const stored::Node& row : from.nodes()) {
    // ONNX Runtime makes initializers of these before it numbers the nodes.
    if (row.type() == "Constant" && row.outputs_size() == 1 && row.attributes_size() == 1) {
      ReadConstant(row.outputs(0), row.attributes(0).tensor(), graph, files);
      continue;
    }
    Node node{.name = row.name(),
              .type = row.type(),
              .index = static_cast<std::uint32_t>(graph.nodes.size()),
              .inputs = {row.inputs().begin(), row.inputs().end()},
              .outputs = {row.outputs().begin(), row.outputs().end()},
              .scope = ScopeOf(row)};
    for (const stored::Attribute& attribute : row.attributes()) {
      if (attribute.name() == "axis") node.axis = attribute.integer();
      if (attribute.name() == "accuracy_level") node.accuracy_level = attribute.integer();
      if (attribute.name() == "kernel_shape")
        node.window.sizes.assign(attribute.integers().begin(), attribute.integers().end());
      if (!attribute.has_graph()) continue;
      node.subgraphs.push_back(ReadGraph(attribute.graph(), files));
      node.subgraphs.back().role = attribute.name();
    }
    graph.nodes.push_back(std::move(node));
  }
}

Graph ReadGraph(const stored::Graph& from, ExternalFiles& files) {
  Graph graph;
  for (const stored::Value& input : from.inputs()) {
    graph.inputs.push_back(input.name());
    graph.declared_inputs[input.name()] = DeclarationOf(input.type());
    if (!input.type().tensor().has_shape()) graph.inputs_without_rank.insert(input.name());
  }
  for (const stored::Value& output : from.outputs()) {
    graph.outputs.push_back(output.name());
    graph.declared_outputs[output.name()] = DimensionsOf(output.type());
  }
  for (const stored::Tensor& tensor : from.initializers()) {
    ReadConstant(tensor.name(), tensor, graph, files);
  }
  for (const stored::SparseTensor& tensor : from.sparse_initializers()) {
    graph.constants[tensor.values().name()] = {tensor.shape().begin(), tensor.shape().end()};
  }
  ReadNodes(from, graph, files);
  return graph;
}

void MarkPatterns(const std::map<std::string, std::string>& patterns, Graph& graph) {
  for (Node& node : graph.nodes) {
    const auto found = node.outputs.empty() ? patterns.end() : patterns.find(node.outputs[0]);
    if (found != patterns.end()) node.pattern = found->second;
    for (Graph& subgraph : node.subgraphs) MarkPatterns(patterns, subgraph);
  }
}

}  // namespace

Result<Model> Read(std::string_view bytes) {
  OPMETER_ASSIGN(const stored::Model stored, Parse(bytes));
  ExternalFiles files;
  Graph graph = ReadGraph(stored.graph(), files);
  OPMETER_TRY(Normalise(graph));
  Model model{std::move(graph), {files.begin(), files.end()}};
  for (const stored::Function& function : stored.functions()) {
    Graph body{.inputs = {function.inputs().begin(), function.inputs().end()},
               .outputs = {function.outputs().begin(), function.outputs().end()}};
    ReadNodes(function, body, files);
    OPMETER_TRY(Normalise(body));
    model.local_functions[function.name()] = std::move(body);
  }
  MarkPatterns(patterns::Find(stored), model.graph);
  for (const std::string& input : model.graph.inputs) {
    if (stored.ir_version() >= kFirstToOverride && model.graph.constants.contains(input))
      ++model.overridable_weights;
  }
  return model;
}

}  // namespace opmeter::onnx
