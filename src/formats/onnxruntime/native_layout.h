#pragma once

#include <string_view>

#include "formats/onnxruntime/event.h"
#include "formats/trace_json/event.h"

namespace opmeter::onnxruntime {

// Scans an event that is laid out exactly as ONNX Runtime does it, one to a line, and leaves any
// other to ScanAnyLayout. Older versions do not escape names, so these lines need not be JSON: only
// the layout says where a name ends.
trace_json::Scan ScanEvent(std::string_view text, Event& event);

}  // namespace opmeter::onnxruntime
