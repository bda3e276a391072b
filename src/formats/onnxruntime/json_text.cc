#include "formats/onnxruntime/json_text.h"

#include <fmt/format.h>

#include <cmath>
#include <vector>

#include "tensor/tensor.h"

namespace opmeter::onnxruntime {

using simdjson::SUCCESS;

std::optional<std::string> JsonParser::Unescape(std::string_view body) {
  std::string_view text;
  if (parser_.parse(fmt::format("\"{}\"", body)).get(text) != SUCCESS) return std::nullopt;
  return std::string(text);
}

std::optional<std::string> JsonParser::DescribeShapes(std::string_view json) {
  simdjson::dom::array tensors;
  if (json.empty() || parser_.parse(json.data(), json.size()).get(tensors) != SUCCESS)
    return std::nullopt;
  std::vector<std::string> parts;
  for (const simdjson::dom::element tensor : tensors) {
    simdjson::dom::object by_type;
    simdjson::dom::array sizes;
    if (tensor.get(by_type) != SUCCESS || by_type.size() != 1 ||
        by_type.begin().value().get(sizes) != SUCCESS) {
      return std::nullopt;
    }
    Shape shape;
    for (const simdjson::dom::element size : sizes) {
      // Tools that hold every number as a double write 7 as 7.0.
      double number = 0;
      if (size.get(number) != SUCCESS || std::abs(number) > 0x1p62) return std::nullopt;
      shape.push_back(std::llround(number));
    }
    parts.push_back(FormatShape(shape));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace opmeter::onnxruntime
