#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/profile/profile.h"

namespace opmeter::onnxruntime {

// Reads the parts of an event that the scanners leave as they are written.
class JsonParser {
 public:
  // The text that a JSON string stands for, given what is between its quotes.
  std::optional<std::string> Unescape(std::string_view body);

  // From such as [{"float":[1,3]},{"bool":[]}]. Nothing if it is not of that form.
  std::optional<std::vector<Operand>> ReadOperands(std::string_view json);

 private:
  simdjson::dom::parser parser_;
};

}  // namespace opmeter::onnxruntime
