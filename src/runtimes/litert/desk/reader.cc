#include "runtimes/litert/desk/reader.h"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include "runtimes/litert/desk/builtins.h"
#include "runtimes/litert/desk/model_generated.h"

namespace opmeter::tflite {
namespace {

Status Damaged() { return BadInput("this TFLite model is damaged or cut short"); }

template <typename T>
std::vector<typename flatbuffers::Vector<T>::return_type> Rows(const flatbuffers::Vector<T>* rows) {
  if (rows == nullptr) return {};
  return {rows->begin(), rows->end()};
}

std::string TypeName(int number) {
  constexpr auto kNames = std::to_array<const char*>(
      {"float32",  "float16",  "int32",     "uint8",        "int64",     "string",
       "bool",     "int16",    "complex64", "int8",         "float64",   "complex128",
       "uint64",   "resource", "variant",   "uint32",       "uint16",    "int4",
       "bfloat16", "int2",     "uint4",     "float8e4m3fn", "float8e5m2"});
  return number >= 0 && number < std::ssize(kNames) ? kNames[number] : "unknown";
}

// A free size is stored as 1, and is -1 in a second shape.
Shape ShapeOf(const stored::Tensor& tensor) {
  const bool has_free = flatbuffers::VectorLength(tensor.free_shape()) > 0;
  const std::vector<int> sizes = Rows(has_free ? tensor.free_shape() : tensor.shape());
  return {sizes.begin(), sizes.end()};
}

Window WindowOf(const stored::Operator& row) {
  const auto window = [](const auto& options, Shape sizes, Shape dilations) {
    return Window{std::move(sizes),
                  {options.stride_height(), options.stride_width()},
                  std::move(dilations),
                  options.padding() == 0};
  };
  if (const stored::Convolution* one = row.options_as_Convolution())
    return window(*one, {}, {one->dilation_height(), one->dilation_width()});
  if (const stored::Depthwise* one = row.options_as_Depthwise())
    return window(*one, {}, {one->dilation_height(), one->dilation_width()});
  if (const stored::Pool* one = row.options_as_Pool())
    return window(*one, {one->height(), one->width()}, {1, 1});
  return {};
}

class SubgraphReader {
 public:
  SubgraphReader(const std::vector<std::string>& types, const std::vector<bool>& filled)
      : types_(types), filled_(filled) {}

  Result<Graph> Read(const stored::Subgraph& from) && {
    ReadTensors(from);
    OPMETER_ASSIGN(graph_.inputs, Names(from.inputs()));
    OPMETER_ASSIGN(graph_.outputs, Names(from.outputs()));
    for (const stored::Operator* row : Rows(from.operators())) {
      if (row->code() >= types_.size()) return Damaged();
      Node node{.type = types_[row->code()],
                .index = static_cast<std::uint32_t>(graph_.nodes.size())};
      OPMETER_ASSIGN(node.inputs, Names(row->inputs()));
      OPMETER_ASSIGN(node.outputs, Names(row->outputs()));
      node.name =
          node.outputs.empty() ? node.type + "#" + std::to_string(node.index) : node.outputs[0];
      // The converter joins the names of all that it fused with semicolons.
      const std::string first = node.name.substr(0, node.name.find(';'));
      if (first.find('/') != std::string::npos) node.scope = first.substr(0, first.rfind('/'));
      if (const stored::Gather* gather = row->options_as_Gather()) node.axis = gather->axis();
      if (const stored::Gather* join = row->options_as_Concatenation()) node.axis = join->axis();
      node.window = WindowOf(*row);
      for (const stored::Arithmetic* options : {row->options_as_Add(), row->options_as_Sub(),
                                                row->options_as_Mul(), row->options_as_Div()}) {
        if (options != nullptr) node.has_activation = options->activation() != 0;
      }
      graph_.nodes.push_back(std::move(node));
    }
    NumberByFlow(graph_);
    return std::move(graph_);
  }

 private:
  // Tensors go by their numbers, so their names can repeat or be missing.
  void ReadTensors(const stored::Subgraph& from) {
    std::unordered_set<std::string> taken = {""};
    for (const stored::Tensor* tensor : Rows(from.tensors())) {
      std::string name = flatbuffers::GetString(tensor->name());
      while (!taken.insert(name).second) name += "#" + std::to_string(names_.size());
      if (tensor->buffer() < filled_.size() && filled_[tensor->buffer()]) {
        const std::vector<int> shape = Rows(tensor->shape());
        graph_.constants[name] = {shape.begin(), shape.end()};
      }
      graph_.tensors[name] = {TypeName(tensor->element_type()), ShapeOf(*tensor),
                              flatbuffers::GetString(tensor->name()), std::nullopt,
                              static_cast<int>(names_.size())};
      names_.push_back(std::move(name));
    }
  }

  Result<std::vector<std::string>> Names(const flatbuffers::Vector<int>* tensors) const {
    std::vector<std::string> names;
    for (const int tensor : Rows(tensors)) {
      if (tensor < -1 || tensor >= std::ssize(names_)) return Damaged();
      names.push_back(tensor == -1 ? "" : names_[tensor]);
    }
    return names;
  }

  const std::vector<std::string>& types_;
  const std::vector<bool>& filled_;
  std::vector<std::string> names_;
  Graph graph_;
};

Result<TensorSpec> InputOf(const stored::Model& model, std::size_t subgraph, std::size_t number) {
  const auto* tensors = model.subgraphs()->Get(subgraph)->tensors();
  if (number >= flatbuffers::VectorLength(tensors)) return Damaged();
  const stored::Tensor& tensor = *tensors->Get(number);
  TensorSpec spec{flatbuffers::GetString(tensor.name())};
  for (const std::int64_t size : ShapeOf(tensor))
    spec.dimensions.push_back({size < 0 ? std::nullopt : std::optional(size)});
  return spec;
}

Result<std::vector<Signature>> ReadSignatures(const stored::Model& model) {
  std::vector<Signature> signatures;
  for (const stored::Signature* row : Rows(model.signatures())) {
    if (row->subgraph() >= model.subgraphs()->size()) return Damaged();
    signatures.push_back({.name = flatbuffers::GetString(row->key()), .function = row->subgraph()});
    std::vector<TensorSpec>& inputs = signatures.back().inputs;
    for (const stored::Alias* alias : Rows(row->inputs())) {
      OPMETER_ASSIGN(inputs.emplace_back(), InputOf(model, row->subgraph(), alias->tensor()));
      inputs.back().name = flatbuffers::GetString(alias->name());
    }
  }
  if (!signatures.empty()) return signatures;
  std::vector<TensorSpec>& inputs = signatures.emplace_back().inputs;
  for (const int tensor : Rows(model.subgraphs()->Get(0)->inputs())) {
    OPMETER_ASSIGN(inputs.emplace_back(), InputOf(model, 0, tensor));
  }
  return signatures;
}

// The signatures have been read, so their subgraphs exist.
void NameInputs(const stored::Model& from, std::vector<Graph>& graphs) {
  for (const stored::Signature* row : Rows(from.signatures())) {
    for (const stored::Alias* alias : Rows(row->inputs())) {
      const std::vector<int> numbers = Rows(from.subgraphs()->Get(row->subgraph())->inputs());
      Graph& graph = graphs[row->subgraph()];
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        if (std::cmp_equal(numbers[i], alias->tensor()))
          graph.tensors[graph.inputs[i]].alias = flatbuffers::GetString(alias->name());
      }
    }
  }
}

}  // namespace

bool RecognisesModel(std::string_view bytes) {
  return bytes.size() >= 8 && stored::ModelBufferHasIdentifier(bytes.data());
}

Result<Model> ReadModel(std::string_view bytes) {
  // A larger file keeps its weights after the flatbuffer.
  const std::size_t size = std::min<std::size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), size);
  if (!stored::VerifyModelBuffer(verifier)) return Damaged();
  const stored::Model& from = *stored::GetModel(bytes.data());

  std::vector<std::string> types;
  for (const stored::Code* code : Rows(from.codes())) {
    const std::string name = BuiltinName(std::max<int>(code->small_number(), code->number()));
    types.push_back(name == "CUSTOM" ? flatbuffers::GetString(code->custom_name()) : name);
  }
  std::vector<bool> filled;
  for (const stored::Buffer* buffer : Rows(from.buffers()))
    filled.push_back(flatbuffers::VectorLength(buffer->data()) > 0 || buffer->offset() > 1);

  Model model;
  for (const stored::Subgraph* subgraph : Rows(from.subgraphs())) {
    OPMETER_ASSIGN(model.functions.emplace_back(), SubgraphReader(types, filled).Read(*subgraph));
  }
  if (model.functions.empty()) return Damaged();
  OPMETER_ASSIGN(model.signatures, ReadSignatures(from));
  NameInputs(from, model.functions);
  return model;
}

}  // namespace opmeter::tflite
