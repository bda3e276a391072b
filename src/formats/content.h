#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"
#include "core/io/input.h"

// Looking at a stream without consuming it. A view lasts until the input is next used.
namespace opmeter {

// Formats that are not streamed are held in memory whole, up to this. No protobuf or flatbuffer
// can be much larger.
inline constexpr std::size_t kMaxWholeSize = std::size_t{2000} << 20;

inline constexpr std::size_t kHeadSize = std::size_t{64} << 10;

// The first kHeadSize bytes, which ReadProfiles has already read.
inline std::string_view Head(const Input& input) { return input.window().substr(0, kHeadSize); }

// Unlike a log whose lines start with a bracket or a brace.
bool StartsAsJson(std::string_view head);

// All of the content. It is an error if that is over the limit, or its compression is cut short.
Result<std::string_view> Whole(Input& input);

}  // namespace opmeter
