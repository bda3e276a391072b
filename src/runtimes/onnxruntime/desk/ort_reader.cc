#include "runtimes/onnxruntime/desk/ort_reader.h"

#include "formats/onnx/types.h"
#include "runtimes/onnxruntime/desk/ort_generated.h"

namespace opmeter::ort {
namespace {

template <typename T>
void ForEach(const flatbuffers::Vector<T>* rows, auto visit) {
  if (rows == nullptr) return;
  for (const auto row : *rows) visit(row);
}

std::vector<std::string> Strings(const auto* rows) {
  std::vector<std::string> strings;
  ForEach(rows, [&](const flatbuffers::String* text) { strings.push_back(text->str()); });
  return strings;
}

Graph ReadGraph(const stored::Graph& from) {
  using flatbuffers::GetString;
  Graph graph{.inputs = Strings(from.inputs()), .outputs = Strings(from.outputs())};
  ForEach(from.initializers(), [&](const stored::Tensor* tensor) {
    Shape& shape = graph.constants[GetString(tensor->name())];
    ForEach(tensor->shape(), [&](std::int64_t size) { shape.push_back(size); });
    graph.tensors[GetString(tensor->name())] = {onnx::TypeName(tensor->element_type()), shape};
  });
  ForEach(from.nodes(), [&](const stored::Node* row) {
    Node node{GetString(row->name()), GetString(row->type()), row->index(), Strings(row->inputs()),
              Strings(row->outputs())};
    ForEach(row->attributes(), [&](const stored::Attribute* attribute) {
      const std::string name = GetString(attribute->name());
      if (name == "axis") node.axis = attribute->integer();
      if (name == "accuracy_level") node.accuracy_level = attribute->integer();
      if (name == "kernel_shape")
        ForEach(attribute->integers(),
                [&](std::int64_t size) { node.window.sizes.push_back(size); });
      if (attribute->graph() == nullptr) return;
      node.subgraphs.push_back(ReadGraph(*attribute->graph()));
      node.subgraphs.back().role = name;
    });
    graph.nodes.push_back(std::move(node));
  });
  return graph;
}

}  // namespace

bool Recognises(std::string_view bytes) {
  return bytes.size() >= 8 && stored::FileBufferHasIdentifier(bytes.data());
}

Result<Model> Read(std::string_view bytes) {
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
    return TooLarge("an ORT file cannot be over 2 GiB");
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  const stored::Model* model =
      stored::VerifyFileBuffer(verifier) ? stored::GetFile(bytes.data())->model() : nullptr;
  if (model == nullptr || model->graph() == nullptr) {
    return BadInput("this ORT model is damaged or cut short");
  }
  Graph graph = ReadGraph(*model->graph());
  OPMETER_TRY(Normalise(graph));
  return Model{.graph = std::move(graph), .format = kOrtFormat};
}

}  // namespace opmeter::ort
