#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "formats/onnxruntime/event.h"

// Events exactly as ONNX Runtime lays them out, one to a line. Older versions do not escape names,
// so these lines need not be JSON: only the layout says where a name ends.
namespace opmeter::onnxruntime {

struct Scan {
  enum class Outcome : std::uint8_t { kEvent, kOtherLayout, kDamaged, kNeedsMore };
  Outcome outcome;
  std::size_t length = 0;  // Of a kEvent.
};

// Scans the event at the front of `text`. `is_last` says that the stream ends where `text` does.
// `text` is an Input's window, whose padding may be read.
Scan ScanNativeEvent(std::string_view text, bool is_last, Event& event);

}  // namespace opmeter::onnxruntime
