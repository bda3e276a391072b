#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace opmeter::tflite {

inline bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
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

}  // namespace opmeter::tflite
