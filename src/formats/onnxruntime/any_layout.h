#pragma once

#include <simdjson.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/onnxruntime/event.h"

namespace opmeter::onnxruntime {

// Reads events, and parts of them, that are valid JSON however they are laid out.
class JsonParser {
 public:
  enum class Outcome : std::uint8_t { kEvent, kNotTimed, kDamaged };
  Outcome ParseEvent(std::string_view text, Event& event);

  // The text that a JSON string stands for, given what is between its quotes.
  std::optional<std::string> Unescape(std::string_view body);

  // "1x3, scalar" for [{"float":[1,3]},{"bool":[]}]. Nothing if it is not of that form.
  std::optional<std::string> DescribeShapes(std::string_view json);

 private:
  simdjson::dom::parser parser_;
  std::string shapes_;
  std::string node_index_;
};

}  // namespace opmeter::onnxruntime
