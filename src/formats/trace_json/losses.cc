#include "formats/trace_json/losses.h"

#include <fmt/format.h>

namespace opmeter::trace_json {

void WarnOfLosses(const Losses& losses, std::vector<Warning>& warnings) {
  std::vector<Warning> found;
  if (losses.cut_short) {
    found.push_back({"truncated", fmt::format("the file is cut short at byte {}; the events "
                                              "before that were read",
                                              losses.end)});
  }
  if (losses.damaged > 0) {
    found.push_back({"bad_records", fmt::format("{} damaged events, or stretches of other text, "
                                                "were left out",
                                                losses.damaged)});
  }
  if (losses.more_events) {
    found.push_back({"trailing_data", fmt::format("the data after the trace, from byte {}, was not "
                                                  "read; give each trace as a file of its own",
                                                  losses.end)});
  }
  warnings.insert(warnings.begin(), found.begin(), found.end());
}

void UnknownEvents::Add(std::string_view category) {
  constexpr std::size_t kMostNamed = 4;
  constexpr std::size_t kLongestName = 40;
  ++count_;
  if (categories_.size() < kMostNamed) categories_.emplace(category.substr(0, kLongestName));
}

void UnknownEvents::Warn(std::vector<Warning>& warnings) const {
  if (count_ == 0) return;
  warnings.push_back({"events_left_out",
                      fmt::format("{} timed events of kinds that opmeter does not know were left "
                                  "out, and may be work done on a device; their categories: {}",
                                  count_, fmt::join(categories_, ", "))});
}

Status ExplainEmpty(const Losses& losses, std::string_view otherwise) {
  if (losses.damaged > 0) {
    return BadInput(
        "its events are damaged, and no timed event is left; if a logger added text to the lines, "
        "remove that text");
  }
  if (losses.cut_short)
    return BadInput("it is cut short before its first timed event; copy or record it again");
  return BadInput(otherwise);
}

}  // namespace opmeter::trace_json
