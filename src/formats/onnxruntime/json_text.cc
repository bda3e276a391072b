#include "formats/onnxruntime/json_text.h"

#include <fmt/format.h>

#include <cctype>
#include <cmath>

namespace opmeter::onnxruntime {

namespace {

using simdjson::SUCCESS;

// The runtime has C++'s names, and those of its own classes, such as "MLFloat16" and "UInt4x2".
std::string TypeName(std::string_view written) {
  if (written == "float") return "float32";
  if (written == "double") return "float64";
  if (written.starts_with("ML")) written.remove_prefix(2);
  if (written.ends_with("x2") || written.ends_with("x4")) written.remove_suffix(2);
  std::string name(written);
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

}  // namespace

std::optional<std::string> JsonParser::Unescape(std::string_view body) {
  std::string_view text;
  if (parser_.parse(fmt::format("\"{}\"", body)).get(text) != SUCCESS) return std::nullopt;
  return std::string(text);
}

std::optional<std::vector<Operand>> JsonParser::ReadOperands(std::string_view json) {
  simdjson::dom::array tensors;
  if (json.empty() || parser_.parse(json.data(), json.size()).get(tensors) != SUCCESS)
    return std::nullopt;
  std::vector<Operand> operands;
  operands.reserve(tensors.size());
  for (const simdjson::dom::element tensor : tensors) {
    simdjson::dom::object by_type;
    simdjson::dom::array sizes;
    if (tensor.get(by_type) != SUCCESS || by_type.size() != 1 ||
        by_type.begin().value().get(sizes) != SUCCESS) {
      return std::nullopt;
    }
    std::vector<std::int64_t> shape;
    shape.reserve(sizes.size());
    for (const simdjson::dom::element size : sizes) {
      // Tools that hold every number as a double write 7 as 7.0.
      double number = 0;
      if (size.get(number) != SUCCESS || std::abs(number) > 0x1p62) return std::nullopt;
      shape.push_back(std::llround(number));
    }
    operands.push_back({TypeName(by_type.begin().key()), std::move(shape)});
  }
  return operands;
}

}  // namespace opmeter::onnxruntime
