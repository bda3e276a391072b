#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"
#include "io/input.h"

namespace opmeter::trace_json {

inline constexpr std::size_t kMaxEventSize = std::size_t{16} << 20;

// Steps through the events of a Chrome trace, which is a JSON array or an object that has one under
// "traceEvents", holding one event in memory at a time. It finds where events start and end, and
// leaves parsing them to the caller.
class EventArray {
 public:
  // Moves the input to the start of the array.
  static Result<EventArray> Open(Input& input);

  // Moves the input to the next event's opening brace. False after the last.
  Result<bool> Seek();
  // The event that Seek found, valid until the next call. Empty if the stream ends inside it.
  Result<std::string_view> Take();
  // Gives up on the event that Seek found, as far as the end of its line, and counts it.
  Status SkipDamagedLine();

  void CountDamaged() { ++damaged_; }
  std::size_t damaged() const { return damaged_; }
  // After the last event: whether the stream ended before the array did.
  bool cut_short() const { return !closed_; }
  // After the last event: whether more than white space follows a bare array.
  Result<bool> HasTrailingData();

 private:
  EventArray(Input& input, bool wrapped) : input_(&input), wrapped_(wrapped) {}

  Input* input_;
  bool wrapped_;
  bool closed_ = false;
  std::size_t damaged_ = 0;
};

// Extends the window, unless the event that it holds is already past the limit.
Result<bool> ExtendEvent(Input& input);

}  // namespace opmeter::trace_json
