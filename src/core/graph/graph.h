#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "core/tensor/decoder.h"
#include "core/tensor/tensor.h"

namespace opmeter {

struct Graph;

// Of a pooling or a convolution, as far as its weights do not say.
struct Window {
  Shape sizes;
  Shape strides;  // With the next two, only in TFLite, where a height comes before a width.
  Shape dilations;
  bool pads = false;
};

struct Node {
  std::string name;  // May be empty, or shared with a node of another subgraph.
  std::string type;
  std::uint32_t index = 0;  // The runtime's number for it.
  // An input that is left out is "". After the declared ones come those that subgraphs capture.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Graph> subgraphs;
  std::int64_t axis = 0;
  std::string scope;  // The module path, where the exporter recorded one apart from the name.
  bool has_activation = false;  // Fused into it by the converter.
  Window window;
  std::int64_t accuracy_level = 0;  // Of a MatMulNBits.
  std::uint32_t flow = 0;           // See NumberByFlow.
  std::string pattern;              // See SourceNode.
};

struct TensorFacts {
  std::string type;                     // Such as "float32".
  Shape shape;                          // A free size is -1.
  std::string alias;                    // Of an input, the name by which it is fed.
  std::optional<std::int64_t> largest;  // Of a small constant of 32-bit integers' range.
  int number = 0;                       // Its place in a TFLite subgraph.
};

// What an ONNX file says of an input, beyond what the runtime tells.
struct DeclaredInput {
  std::string type;  // Such as "int4", or "a sequence".
  bool is_optional = false;
  std::vector<Dimension> dimensions;
};

// A model's structure, without its weights.
struct Graph {
  std::string role;         // Of a subgraph, such as "then_branch".
  std::vector<Node> nodes;  // Producers come before consumers. Constants are not nodes.
  std::vector<std::string> inputs;
  std::set<std::string> inputs_without_rank;
  std::unordered_map<std::string, DeclaredInput> declared_inputs;
  std::vector<std::string> outputs;
  std::unordered_map<std::string, std::vector<Dimension>> declared_outputs;
  std::unordered_map<std::string, Shape> constants;
  // In ONNX the dense constants, and in TFLite every tensor.
  std::unordered_map<std::string, TensorFacts> tensors;
};

// One way to call a model.
struct Signature {
  std::string name;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::uint32_t function = 0;  // Its place in Model::functions, where the model has those.
};

struct Model {
  Graph graph;
  std::vector<std::string> external_files;  // Weights, relative to the model's folder.
  std::string hash;                         // Of the file that holds the graph.
  std::string_view runtime;  // The runtime that runs it, by its name in runtimes/table.def.
  std::string_view format;   // Where that runtime has several, in its own words.
  // Initializers that are listed as inputs too, so that the runtime cannot take them as constant.
  std::uint32_t overridable_weights = 0;

  // An ONNX file's own functions, by the type of the nodes that call them.
  std::map<std::string, Graph> local_functions;

  // A .tflite file's subgraphs, which are called by number. It has no other graph.
  std::vector<Graph> functions;
  std::vector<Signature> signatures;           // An ONNX model has none.
  std::vector<std::string> tags;               // Of a SavedModel's graph.
  std::optional<std::int64_t> encoder_length;  // Where the export fixes it.
  std::optional<Decoder> decoder;
  std::string why_no_decoder;  // Only for a model that looks as if it generates.
};

// The signature of that name, or with no name serving_default, or else the first. The model has
// one.
Result<const Signature*> ChooseSignature(const Model& model, const std::string& wanted);

// For readers: adds captured inputs and sorts the nodes, in subgraphs too. A cycle is an error.
Status Normalise(Graph& graph);

// Numbers the nodes from 1, each after all that feed it, taking a node's inputs from left to right,
// or the deeper first where their order does not matter.
// Two exports of one network agree in this order, however their files list parallel branches.
void NumberByFlow(Graph& graph);

}  // namespace opmeter
