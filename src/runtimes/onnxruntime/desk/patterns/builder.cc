#include <fmt/format.h>

#include "core/tensor/elements.h"
#include "formats/onnx/types.h"
#include "runtimes/onnxruntime/desk/patterns/match.h"

namespace opmeter::onnx::patterns {

std::string Builder::NewName(std::string_view ending) {
  const std::string& stem = root_.name().empty() ? root_.outputs(0) : root_.name();
  std::string name = fmt::format("{}_{}", stem, ending);
  for (int number = 2; !taken_.insert(name).second; ++number)
    name = fmt::format("{}_{}_{}", stem, ending, number);
  return name;
}

std::string Builder::Add(std::string_view type, const std::vector<Name>& inputs) {
  Node& node = nodes.emplace_back();
  node.set_type(std::string(type));
  node.set_name(NewName(type));
  *node.mutable_metadata() = root_.metadata();
  for (const Name input : inputs) node.add_inputs(std::string(input));
  node.add_outputs(node.name());
  return node.name();
}

std::string Builder::Store(const Numbers& values, const Shape& shape, int type) {
  Tensor tensor{"", TypeNamed(TypeName(type))};
  tensor.bytes.resize(values.size() * SizeOf(tensor.type));
  for (std::size_t i = 0; i < values.size(); ++i) SetElement(tensor, i, values[i]);
  stored::Tensor& constant = constants.emplace_back();
  constant.set_name(NewName("constant"));
  constant.set_element_type(type);
  constant.mutable_shape()->Add(shape.begin(), shape.end());
  constant.set_raw(std::move(tensor.bytes));
  return constant.name();
}

stored::Attribute& Builder::NewAttribute(const char* name, int type) {
  stored::Attribute& attribute = *nodes.back().add_attributes();
  attribute.set_name(name);
  attribute.set_type(type);
  return attribute;
}

// The numbers below are ONNX's for the types of attributes.

void Builder::SetNumber(const char* name, double value) {
  NewAttribute(name, 1).set_number(static_cast<float>(value));
}

void Builder::SetInteger(const char* name, std::int64_t value) {
  NewAttribute(name, 2).set_integer(value);
}

void Builder::SetText(const char* name, const char* value) {
  NewAttribute(name, 3).set_text(value);
}

void Builder::SetIntegers(const char* name, const Shape& values) {
  NewAttribute(name, 7).mutable_integers()->Add(values.begin(), values.end());
}

}  // namespace opmeter::onnx::patterns
