#pragma once

#include <simdjson.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

// JSON reports that are parsed whole. A value that is missing or of another type reads as empty.
namespace opmeter::json_document {

using Element = simdjson::dom::element;
using Value = simdjson::simdjson_result<Element>;

// What is outside the outer braces is passed over, as a Markdown fence or a log. The result lasts
// as long as the parser.
inline std::optional<Element> ParseObject(simdjson::dom::parser& parser, std::string_view text) {
  text.remove_prefix(std::min(text.find('{'), text.size()));
  text = text.substr(0, text.rfind('}') + 1);
  Element root;
  if (parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) return std::nullopt;
  return root;
}

inline std::string_view Text(const Value& value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : "";
}

inline std::vector<Element> Items(const Value& value) {
  std::vector<Element> items;
  if (simdjson::dom::array array; value.get(array) == simdjson::SUCCESS) {
    for (const Element item : array) items.push_back(item);
  }
  return items;
}

}  // namespace opmeter::json_document
