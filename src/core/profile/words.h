#pragma once

#include <string_view>

namespace opmeter {

// Whether `type` is in a list of words with a space on each side.
inline bool IsIn(std::string_view types, std::string_view type) {
  for (std::size_t at = types.find(type, 1); !type.empty() && at != std::string_view::npos;
       at = types.find(type, at + 1)) {
    if (types[at - 1] == ' ' && types.substr(at + type.size()).starts_with(' ')) return true;
  }
  return false;
}

}  // namespace opmeter
