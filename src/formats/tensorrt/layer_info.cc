#include "formats/tensorrt/layer_info.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "formats/json_document.h"
#include "formats/tensorrt/names.h"
#include "formats/text.h"

namespace opmeter::tensorrt {
namespace {

using json_document::Element;
using json_document::Items;
using json_document::Text;
using Names = std::vector<std::string_view>;
constexpr double kMaxSize = 1e15;

struct DataType {
  std::string_view word;
  std::string_view precision;
  std::string_view tensor_type;
};

// From "Channel major FP16 format where channel % 8 == 0", or from "Half".
DataType TypeOf(Element tensor) {
  // A word is listed before any shorter word that it contains, so that the longer word matches
  // first.
  static constexpr auto kTypes = std::to_array<DataType>({
      {"bf16", "bf16", "bfloat16"},
      {"bfloat16", "bf16", "bfloat16"},
      {"fp16", "fp16", "float16"},
      {"half", "fp16", "float16"},
      {"fp8", "fp8", "float8"},
      {"fp4", "fp4", "float4"},
      {"fp32", "fp32", "float32"},
      {"float", "fp32", "float32"},
      {"uint8", "uint8", "uint8"},
      {"int8", "int8", "int8"},
      {"int4", "int4", "int4"},
      {"int32", "int32", "int32"},
      {"int64", "int64", "int64"},
      {"bool", "bool", "bool"},
  });
  std::string format = Lower(Text(tensor["Format/Datatype"]));
  if (format.empty()) format = Lower(Text(tensor["Datatype"]));
  if (format.empty()) format = Lower(Text(tensor["DataType"]));
  for (const DataType& type : kTypes) {
    if (Has(format, type.word)) return type;
  }
  return {};
}

// "[ONNX Layer: a][ONNX Layer: b]", with or without a control character between them.
Names NodesInMetadata(std::string_view metadata) {
  constexpr std::string_view kMark = "[ONNX Layer: ";
  Names nodes;
  std::set<std::string_view> seen;
  for (std::size_t at = metadata.find(kMark); at != kNotFound;) {
    metadata.remove_prefix(at + kMark.size());
    at = metadata.find(kMark);
    const std::size_t end = metadata.substr(0, at).rfind(']');
    if (end == kNotFound || end == 0) continue;
    const std::string_view name = metadata.substr(0, end);
    if (seen.insert(name).second) nodes.push_back(name);
  }
  return nodes;
}

// The parts of "A + B" can also be weights, or layers that the parser made. So they count as nodes
// only if the layer does as many things: its own work, a residual sum and an activation.
Names NodesInName(Element layer, std::string_view name) {
  const std::string_view kind = Text(layer["ParameterType"]);
  if (kind != "Convolution" && kind != "Deconvolution" && kind != "Pooling") return {};
  const std::string_view activation = Text(layer["Activation"]);
  const std::size_t steps = 1 + (Items(layer["Inputs"]).size() > 1 ? 1 : 0) +
                            (activation.empty() || activation == "NONE" ? 0 : 1);
  constexpr std::string_view kPlus = " + ";
  Names nodes;
  for (std::size_t at = name.find(kPlus); at != kNotFound; at = name.find(kPlus)) {
    nodes.push_back(name.substr(0, at));
    name.remove_prefix(at + kPlus.size());
  }
  nodes.push_back(name);
  // Such as "(Unnamed Layer* 3) [Convolution]", "PWN(a)" and "a || b".
  const auto made_up = [](std::string_view node) {
    return node.empty() || node.find_first_of(" (") != kNotFound;
  };
  return nodes.size() == steps && std::ranges::none_of(nodes, made_up) ? nodes : Names();
}

class Builder {
 public:
  void AddLayer(Element layer) {
    const std::string_view name = layer.is_string() ? Text(Element(layer)) : Text(layer["Name"]);
    if (name.empty()) return;
    Operator op = OperatorNamed(name);
    if (const std::string_view type = Text(layer["LayerType"]); !type.empty()) {
      op.type = type;
      detailed_ = true;
    }
    const std::vector<Element> inputs = Items(layer["Inputs"]);
    const std::vector<Element> outputs = Items(layer["Outputs"]);
    if (!inputs.empty() || !outputs.empty()) {
      op.precision = TypeOf(inputs.empty() ? outputs[0] : inputs[0]).precision;
    }
    for (const Element tensor : inputs) read_.emplace(Text(tensor["Name"]), tensor);
    for (const Element tensor : outputs) written_.insert(Text(tensor["Name"]));
    if (op.link != Link::kInserted) AddLinks(layer, name, op);
    profile_.operators.Add(std::move(op));
  }

  // The bindings list the engine's inputs and outputs alike.
  void AddBinding(std::string_view name) {
    const auto tensor = read_.extract(name);
    if (name.empty() || tensor.empty() || written_.contains(name)) return;
    InputFacts input;
    input.name = name;
    input.type = TypeOf(tensor.mapped()).tensor_type;
    for (const Element size : Items(tensor.mapped()["Dimensions"])) {
      // A dynamic size is -1, and the file does not say what it was in the runs.
      double value = 0;
      if (size.get(value) != simdjson::SUCCESS || value < 0 || value > kMaxSize) return;
      input.shape.push_back(static_cast<std::int64_t>(value));
    }
    profile_.source.inputs.push_back(std::move(input));
  }

  Result<Profile> Finish() && {
    if (profile_.operators.empty()) {
      return BadInput(
          "it is TensorRT layer info with no layers; build the engine with "
          "--profilingVerbosity=detailed");
    }
    if (!detailed_) {
      profile_.warnings.push_back({"layer_names_only",
                                   "the layer info has only names; for types and precisions, build "
                                   "the engine with --profilingVerbosity=detailed"});
    }
    profile_.part = Part::kCompanion;
    return std::move(profile_);
  }

 private:
  void AddLinks(Element layer, std::string_view name, Operator& op) {
    Names nodes = NodesInMetadata(Text(layer["Metadata"]));
    if (nodes.empty()) nodes = NodesInName(layer, name);
    for (const std::string_view node : nodes) op.source_nodes.push_back(IdOf(node));
    if (!nodes.empty()) {
      op.link = Link::kLinked;
    } else if (Text(layer["Origin"]) == "REFORMAT") {
      // Reformat layers of other origins do the model's own quantising, slicing and joining.
      op.link = Link::kInserted;
    }
  }

  SourceNodeId IdOf(std::string_view name) {
    const auto [place, is_new] = ids_.try_emplace(name);
    if (is_new) {
      const std::size_t slash = name.rfind('/');
      place->second = profile_.source_nodes.Add(
          {std::string(name), "", std::string(name.substr(0, slash == kNotFound ? 0 : slash))});
    }
    return place->second;
  }

  Profile profile_;
  bool detailed_ = false;
  std::map<std::string_view, SourceNodeId> ids_;
  std::map<std::string_view, Element> read_;
  std::set<std::string_view> written_;
};

}  // namespace

Result<Profile> ReadLayerInfo(std::string_view text) {
  simdjson::dom::parser parser;
  const std::optional<Element> root = json_document::ParseObject(parser, text);
  if (!root) {
    return BadInput(
        "its TensorRT layer info is cut short or is not valid JSON; give the file as `trtexec "
        "--exportLayerInfo` wrote it, with no log prefixes");
  }
  Builder builder;
  for (const Element layer : Items((*root)["Layers"])) builder.AddLayer(layer);
  for (Element binding : Items((*root)["Bindings"])) builder.AddBinding(Text(Element(binding)));
  // From TensorRT 11.
  for (const Element tensor : Items((*root)["I/O Tensors"]))
    builder.AddBinding(Text(tensor["Name"]));
  return std::move(builder).Finish();
}

}  // namespace opmeter::tensorrt
