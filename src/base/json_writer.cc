#include "base/json_writer.h"

#include <bit>
#include <cinttypes>

namespace opmeter {
namespace {

// Of the UTF-8 character that starts the text, or 0 if none does.
std::size_t CharacterSize(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const std::size_t size = std::countl_one(first);
  if (size == 0) return 1;
  if (size == 1 || size > 4 || size > text.size()) return 0;
  std::uint32_t point = first & (0x7f >> size);
  for (std::size_t i = 1; i < size; ++i) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    point = point << 6 | (text[i] & 0x3f);
  }
  const std::uint32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  const bool is_surrogate = point >= 0xd800 && point < 0xe000;
  return point >= least && point <= 0x10ffff && !is_surrogate ? size : 0;
}

}  // namespace

void JsonWriter::Quote(std::string_view text) {
  json_.Append("\"");
  for (const std::size_t start = json_.view().size(); !text.empty();) {
    if (json_.view().size() >= start && json_.view().size() - start >= longest_text_) {
      json_.Append("…");
      break;
    }
    const std::size_t size = CharacterSize(text);
    if (size == 0) {
      json_.Append("\ufffd");
    } else if (size == 1 && text[0] < ' ') {
      json_.Print("\\u%04x", text[0]);
    } else {
      json_.Append(text[0] == '"' || text[0] == '\\' ? "\\" : "").Append(FirstOf(text, size));
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  json_.Append("\"");
}

void JsonWriter::Key(const char* key) {
  if (!json_.view().ends_with('{') && !json_.view().ends_with('[')) json_.Append(",");
  if (key == nullptr) return;
  Quote(key);
  json_.Append(":");
}

JsonWriter& JsonWriter::Text(const char* key, std::string_view text) {
  Key(key);
  Quote(text);
  return *this;
}

JsonWriter& JsonWriter::Number(const char* key, std::int64_t number) {
  Key(key);
  json_.Print("%" PRId64, number);
  return *this;
}

JsonWriter& JsonWriter::Raw(const char* key, std::string_view json) {
  Key(key);
  json_.Append(json);
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  json_.Append({&bracket, 1});
  return *this;
}

}  // namespace opmeter
