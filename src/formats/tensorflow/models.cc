#include "formats/tensorflow/models.h"

#include <algorithm>

#include "formats/tensorflow/field_start.h"

namespace opmeter::tensorflow {
namespace {

bool IsOpName(std::string_view name) {
  const auto starts = [](char c) { return c == '_' || (c >= 'A' && c <= 'Z'); };
  const auto follows = [&](char c) {
    return starts(c) || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
  };
  return !name.empty() && starts(name[0]) && std::ranges::all_of(name, follows);
}

// Its first node starts with a name and an operator.
bool IsBinaryGraph(std::string_view head) {
  const FieldStart name = LeadingField(LeadingField(head, 1).value, 1);
  return IsOpName(LeadingField(name.rest, 2).value);
}

// Schema version 1 and then a MetaGraphDef. An ONNX model has its producer's name there.
bool IsBinarySavedModel(std::string_view head) {
  if (!head.starts_with("\x08\x01")) return false;
  const std::string_view meta_graph = LeadingField(head.substr(2), 2).value;
  return meta_graph.starts_with('\x0a') || meta_graph.starts_with('\x12');
}

}  // namespace

std::string_view ModelKind(std::string_view head) {
  if (IsBinarySavedModel(head) || head.starts_with("saved_model_schema_version:")) {
    return "SavedModel";
  }
  const bool is_text_graph =
      head.starts_with("node {") && head.find(" op: \"") != std::string_view::npos;
  return is_text_graph || IsBinaryGraph(head) ? "GraphDef" : "";
}

}  // namespace opmeter::tensorflow
