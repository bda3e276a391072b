#include "report/text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <ranges>

namespace opmeter {
namespace {

constexpr std::string_view kEllipsis = "…";

struct Character {
  std::string_view bytes;
  utf8proc_int32_t code;  // Negative for a byte that is not UTF-8.

  std::size_t width() const { return code < 0 ? 1 : utf8proc_charwidth(code); }
};

std::vector<Character> Characters(std::string_view text) {
  std::vector<Character> characters;
  while (!text.empty()) {
    utf8proc_int32_t code = -1;
    const utf8proc_ssize_t size = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    characters.push_back(
        {text.substr(0, std::max<utf8proc_ssize_t>(size, 1)), size < 0 ? -1 : code});
    text.remove_prefix(characters.back().bytes.size());
  }
  return characters;
}

bool IsUnsafe(utf8proc_int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

// How many bytes of these characters fit in `width` columns.
std::size_t BytesThatFit(const auto& characters, std::size_t width) {
  std::size_t bytes = 0;
  for (const Character& character : characters) {
    if (character.width() > width) break;
    width -= character.width();
    bytes += character.bytes.size();
  }
  return bytes;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string result;
  for (const auto& [bytes, code] : Characters(text)) {
    if (code == '\n') {
      result += "\\n";
    } else if (code == '\t') {
      result += "\\t";
    } else if (code < 0 || (code < 0x80 && IsUnsafe(code))) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    } else if (IsUnsafe(code)) {
      result += fmt::format("\\u{:04x}", code);
    } else {
      result += bytes;
    }
  }
  return result;
}

std::string ShellWord(std::string_view text) {
  const auto is_plain = [](char one) {
    return std::isalnum(static_cast<unsigned char>(one)) != 0 ||
           std::string_view("_-+=./,:").find(one) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char one : text) word += one == '\'' ? std::string("'\\''") : std::string(1, one);
  return word + "'";
}

std::string ShellLine(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + ShellWord(word);
  return line;
}

std::size_t Width(std::string_view text) {
  std::size_t width = 0;
  for (const Character& character : Characters(text)) width += character.width();
  return width;
}

std::string KeepStart(std::string_view text, std::size_t width) {
  if (Width(text) <= width) return std::string(text);
  if (width == 0) return "";
  return fmt::format("{}{}", text.substr(0, BytesThatFit(Characters(text), width - 1)), kEllipsis);
}

std::string KeepEnd(std::string_view text, std::size_t width) {
  if (Width(text) <= width) return std::string(text);
  if (width == 0) return "";
  const std::vector<Character> characters = Characters(text);
  const std::size_t kept = BytesThatFit(std::views::reverse(characters), width - 1);
  return fmt::format("{}{}", kEllipsis, text.substr(text.size() - kept));
}

std::string Padded(std::string_view text, std::size_t width) {
  const std::string kept = KeepStart(text, width);
  return kept + std::string(width - Width(kept), ' ');
}

std::string Wrap(std::string_view label, const std::vector<std::string>& items,
                 std::string_view separator, std::size_t width, std::size_t most_lines) {
  const std::size_t room = width - Width(label);
  std::vector<std::string> lines(1);
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string more = fmt::format("{}+{} more", separator, items.size() - i);
    const auto space_on = [&](std::size_t line) {
      return line == most_lines && i + 1 < items.size() ? room - Width(more) : room;
    };
    if (!lines.back().empty()) {
      const std::string longer = fmt::format("{}{}{}", lines.back(), separator, items[i]);
      if (Width(longer) <= space_on(lines.size())) {
        lines.back() = longer;
        continue;
      }
      if (lines.size() == most_lines) {
        lines.back() += more;
        break;
      }
      lines.emplace_back();
    }
    lines.back() = KeepStart(items[i], space_on(lines.size()));
  }
  return fmt::format("{}{}\n", label, fmt::join(lines, "\n" + std::string(Width(label), ' ')));
}

std::string Paragraph(std::string_view label, std::string_view text, std::size_t width,
                      std::size_t most_lines) {
  std::vector<std::string> words;
  boost::split(words, Printable(text), [](char one) { return one == ' '; });
  return Wrap(label, words, " ", width, most_lines);
}

}  // namespace opmeter
