#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

// What the readers of logs and tables share.
namespace opmeter {

inline constexpr auto kNotFound = std::string_view::npos;

inline bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// Of ASCII letters only, whatever the locale.
inline std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

// Consumes a line, however it ends. CRLF gives an empty line after it.
inline std::string_view TakeLine(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

// Leaves out a terminal's colour codes.
inline std::string Uncoloured(std::string_view line) {
  std::string plain;
  bool in_code = false;
  for (const char c : line) {
    if (c == '\x1b' || in_code) {
      in_code = c < '@' || c == '[';
    } else {
      plain += c;
    }
  }
  return plain;
}

inline std::vector<std::string_view> Words(std::string_view text,
                                           std::string_view separators = " \t") {
  std::vector<std::string_view> words;
  for (std::size_t at = 0;
       (at = text.find_first_not_of(separators, at)) != std::string_view::npos;) {
    words.push_back(text.substr(at, text.find_first_of(separators, at) - at));
    at += words.back().size();
  }
  return words;
}

inline std::string_view DropWords(std::string_view text, std::size_t count) {
  for (; count > 0 && !text.empty(); --count) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    text.remove_prefix(std::min(text.find_first_of(" \t"), text.size()));
  }
  return text;
}

// What follows the first `label`, or nothing if there is none.
inline std::string_view After(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + label.size());
}

// The number that follows `label`, if it lies between 0 and `most`.
inline std::optional<double> NumberAfter(std::string_view text, std::string_view label,
                                         double most) {
  text = Trim(After(text, label));
  double value = 0;
  if (text.empty() ||
      std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc() ||
      std::isnan(value) || value < 0 || value > most) {
    return std::nullopt;
  }
  return value;
}

}  // namespace opmeter
