#pragma once

#include <cstdint>
#include <string_view>

#include "base/text_buffer.h"

namespace opmeter {

// One JSON object on one line. Inside an array, keys are null.
class JsonWriter {
 public:
  // Longer texts are cut, and end in an ellipsis.
  explicit JsonWriter(std::size_t longest_text = SIZE_MAX) : longest_text_(longest_text) {}

  // Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& Text(const char* key, std::string_view text);
  JsonWriter& Number(const char* key, std::int64_t number);
  // A value that is JSON already.
  JsonWriter& Raw(const char* key, std::string_view json);
  JsonWriter& Open(const char* key, char bracket) { return Raw(key, {&bracket, 1}); }
  JsonWriter& Close(char bracket);

  TextBuffer Finish() { return std::move(json_.Append("}")); }

 private:
  void Key(const char* key);
  void Quote(std::string_view text);

  TextBuffer json_{"{"};
  std::size_t longest_text_;
};

}  // namespace opmeter
