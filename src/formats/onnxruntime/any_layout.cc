#include "formats/onnxruntime/any_layout.h"

#include <fmt/format.h>

#include <cmath>
#include <vector>

#include "profile/profile.h"
#include "tensor/tensor.h"

namespace opmeter::onnxruntime {
namespace {

using Value = simdjson::simdjson_result<simdjson::dom::element>;

template <typename T>
bool Get(const Value& value, T& into) {
  return value.get(into) == simdjson::SUCCESS;
}

bool GetMicroseconds(const Value& value, Nanos limit, Nanos& time) {
  double count = 0;
  if (!Get(value, count) || count < 0 || count * 1000 > static_cast<double>(limit.count())) {
    return false;
  }
  // The whole part goes apart, since a double cannot hold an epoch time in nanoseconds.
  const double whole = std::floor(count);
  time = Nanos(std::llround(whole) * 1000 + std::llround((count - whole) * 1000));
  return true;
}

// Tools that hold every number as a double write 7 as 7.0.
bool GetId(const Value& value, std::int64_t& id) {
  constexpr double kLargest = 0x1p62;
  double number = 0;
  if (!Get(value, number) || std::abs(number) > kLargest) return false;
  id = std::llround(number);
  return true;
}

}  // namespace

JsonParser::Outcome JsonParser::ParseEvent(std::string_view text, Event& event) {
  const Value root = parser_.parse(text.data(), text.size());
  if (root.error() != simdjson::SUCCESS) return Outcome::kDamaged;
  event = {};
  if (std::string_view phase; Get(root["ph"], phase) && phase != "X") return Outcome::kNotTimed;
  if (!Get(root["cat"], event.category) || !Get(root["name"], event.name) ||
      !GetId(root["pid"], event.process) || !GetId(root["tid"], event.thread) ||
      !GetMicroseconds(root["ts"], kMaxTimestamp, event.start) ||
      !GetMicroseconds(root["dur"], kMaxDuration, event.duration)) {
    return Outcome::kDamaged;
  }

  const Value arguments = root["args"];
  Get(arguments["op_name"], event.type);
  Get(arguments["provider"], event.provider);
  Get(arguments["parent_name"], event.parent_name);
  Get(arguments["stream"], event.stream);
  if (std::int64_t index = 0; GetId(arguments["node_index"], index)) {
    event.node_index = node_index_ = std::to_string(index);
  } else {
    Get(arguments["node_index"], event.node_index);
  }
  if (simdjson::dom::array inputs; Get(arguments["input_type_shape"], inputs)) {
    event.input_shapes = shapes_ = simdjson::minify(inputs);
  }
  simdjson::dom::array outputs;
  event.has_no_output = Get(arguments["output_type_shape"], outputs) && outputs.size() == 0;
  return Outcome::kEvent;
}

std::optional<std::string> JsonParser::Unescape(std::string_view body) {
  std::string_view text;
  if (!Get(parser_.parse(fmt::format("\"{}\"", body)), text)) return std::nullopt;
  return std::string(text);
}

std::optional<std::string> JsonParser::DescribeShapes(std::string_view json) {
  simdjson::dom::array tensors;
  if (json.empty() || !Get(parser_.parse(json.data(), json.size()), tensors)) return std::nullopt;
  std::vector<std::string> parts;
  for (simdjson::dom::element tensor : tensors) {
    simdjson::dom::object by_type;
    simdjson::dom::array sizes;
    if (tensor.get(by_type) != simdjson::SUCCESS || by_type.size() != 1 ||
        by_type.begin().value().get(sizes) != simdjson::SUCCESS) {
      return std::nullopt;
    }
    Shape shape;
    for (simdjson::dom::element size : sizes) {
      if (!GetId(simdjson::dom::element(size), shape.emplace_back())) return std::nullopt;
    }
    parts.push_back(FormatShape(shape));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace opmeter::onnxruntime
