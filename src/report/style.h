#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace opmeter {

// What the terminal can show.
struct Style {
  static constexpr std::size_t kNarrowest = 80;

  std::size_t width = kNarrowest;
  bool colour = false;

  std::string Bold(std::string_view text) const { return Paint("1", text); }
  std::string Dim(std::string_view text) const { return Paint("2", text); }
  std::string Accent(std::string_view text) const { return Paint("36", text); }

 private:
  std::string Paint(std::string_view code, std::string_view text) const {
    if (!colour) return std::string(text);
    return std::string("\x1b[").append(code).append("m").append(text).append("\x1b[0m");
  }
};

}  // namespace opmeter
