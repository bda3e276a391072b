#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "core/io/input.h"

// A Chrome trace is a JSON array of events, or an object that has one under "traceEvents". Other
// text, such as a Markdown fence or a log, may come first.
namespace opmeter::trace_json {

// Of one event, and of what comes before the first.
inline constexpr std::size_t kMaxEventSize = std::size_t{16} << 20;
inline constexpr std::string_view kPhaseKey = "\"ph\"";

// The start of the input, as far as its first events. Empty if it is no Chrome trace.
std::string_view Opening(Input& input);

enum class Layout : std::uint8_t {
  kLost,  // Other text is so mixed with the JSON that its start cannot be found.
  kArray,
  kLines,  // Events with no bracket just before them: pasted, or each after a console's prefix.
};

// Consumes the input up to its first event.
Result<Layout> SkipToEvents(Input& input);

}  // namespace opmeter::trace_json
