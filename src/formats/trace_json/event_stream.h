#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "formats/trace_json/event.h"
#include "io/input.h"
#include "profile/profile.h"

namespace opmeter::trace_json {

// The start of the input, as far as its first events. Empty if it is no Chrome trace.
std::string_view Opening(Input& input);

// What could not be read.
struct Losses {
  std::size_t damaged = 0;
  bool cut_short = false;
  bool more_events = false;  // After the end of the array.
  std::uint64_t end = 0;     // The offset at which the array ended.
};

// Gives `add` each event that has a phase. It answers false for one that is damaged.
Result<Losses> ReadEvents(Input& input, const std::function<bool(const Event&)>& add);

void WarnOfLosses(const Losses& losses, std::vector<Warning>& warnings);

// The error for a trace that gave nothing to show: its losses, or else `otherwise`.
Status ExplainEmpty(const Losses& losses, std::string_view otherwise);

}  // namespace opmeter::trace_json
