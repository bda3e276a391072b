#include "formats/content.h"

#include <fmt/format.h>

namespace opmeter {

Result<std::string_view> Whole(Input& input) {
  OPMETER_ASSIGN(const std::string_view content, input.Peek(kMaxWholeSize + 1));
  if (content.size() > kMaxWholeSize) {
    return TooLarge(
        fmt::format("it is over {} MiB, the limit for all but JSON traces", kMaxWholeSize >> 20));
  }
  if (input.cut_short()) return BadInput("its compressed data is cut short");
  return content;
}

}  // namespace opmeter
