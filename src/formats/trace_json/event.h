#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "base/clock.h"

namespace opmeter::trace_json {

// The fields of one event as they are written: strings without their quotes, but still escaped.
// Writers differ on whether an id is a number or a string, and this hides that. Empty if absent.
struct Event {
  std::string_view phase;
  std::string_view category;
  std::string_view name;
  std::string_view process;
  std::string_view thread;
  std::string_view start;
  std::string_view duration;

  std::string_view arguments;  // The whole object.

  // From the arguments.
  std::string_view given_name;
  std::string_view correlation;
  std::string_view input_dims;
};

// What stands at the front of some text.
struct Scan {
  enum class Outcome : std::uint8_t {
    kEvent,
    kFiller,  // An object that is no event, and no sign of damage either.
    kDamaged,
    kNeedsMore,
  };
  Outcome outcome;
  std::size_t length = 0;  // To pass over. After damage, the next event may start there or later.
};

// Reads the object that `text` starts with, in one pass. It holds the text to JSON's structure, but
// takes any bare word as a value, since Kineto writes `inf` and `nan`. Like every scanner, it may
// read Input::kPadding bytes past the text.
Scan ScanEvent(std::string_view text, Event& event);

// Gives each key and value of an event's arguments, in the form that the event's own fields have.
void ForEachArgument(const Event& event,
                     const std::function<void(std::string_view, std::string_view)>& visit);

// Nothing if it is no number, or further from zero than kMaxTimestamp.
std::optional<Nanos> ParseMicroseconds(std::string_view text);

struct Interval {
  Nanos start;
  Nanos duration;
};

// Of a complete ("X") event. The start may be negative.
std::optional<Interval> IntervalOf(const Event& event);

}  // namespace opmeter::trace_json
