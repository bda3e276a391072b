#include "formats/content.h"

#include <fmt/format.h>

namespace opmeter {

bool StartsAsJson(std::string_view head) {
  const std::size_t at = head.find_first_not_of("[ \t\r\n");
  if (at == std::string_view::npos || head[at] != '{') return false;
  const std::size_t key = head.find_first_not_of(" \t\r\n", at + 1);
  return key == std::string_view::npos || head[key] == '"' || head[key] == '}';
}

Result<std::string_view> Whole(Input& input) {
  const bool known_too_large = input.size_hint() > kMaxWholeSize;
  OPMETER_ASSIGN(const std::string_view content,
                 input.Peek(known_too_large ? 0 : kMaxWholeSize + 1));
  if (known_too_large || content.size() > kMaxWholeSize) {
    return TooLarge(
        fmt::format("the file is over {} MiB, the limit for every format except JSON traces",
                    kMaxWholeSize >> 20));
  }
  if (input.cut_short()) return BadInput("its compressed data is cut short");
  return content;
}

}  // namespace opmeter
