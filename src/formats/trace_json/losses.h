#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "core/profile/profile.h"

namespace opmeter::trace_json {

// What could not be read.
struct Losses {
  std::size_t damaged = 0;
  bool cut_short = false;
  bool more_events = false;  // After the end of the array.
  std::uint64_t end = 0;     // The offset at which the array ended.
};

// These go before other warnings, which they may explain.
void WarnOfLosses(const Losses& losses, std::vector<Warning>& warnings);

// Timed events of kinds that a reader does not know.
class UnknownEvents {
 public:
  void Add(std::string_view category);
  void Warn(std::vector<Warning>& warnings) const;

 private:
  std::size_t count_ = 0;
  std::set<std::string, std::less<>> categories_;  // The first few.
};

// The error for a trace that gave nothing to show: its losses, or else `otherwise`.
Status ExplainEmpty(const Losses& losses, std::string_view otherwise);

}  // namespace opmeter::trace_json
