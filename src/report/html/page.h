#pragma once

#include <string_view>

namespace opmeter {

// The page, on each side of its data. web/build.mjs writes their definitions.
extern const std::string_view kPageStart;
extern const std::string_view kPageEnd;

}  // namespace opmeter
