#pragma once

#include <string>
#include <string_view>

namespace opmeter {

// Bytes that are not UTF-8 become U+FFFD, just as they do in `show --json`.
std::string ValidUtf8(std::string_view text);

}  // namespace opmeter
