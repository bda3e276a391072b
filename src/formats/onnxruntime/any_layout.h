#pragma once

#include <string_view>

#include "formats/onnxruntime/event.h"
#include "formats/trace_json/event.h"

namespace opmeter::onnxruntime {

// Scans an event that is JSON, however it is laid out.
trace_json::Scan ScanAnyLayout(std::string_view text, Event& event);

}  // namespace opmeter::onnxruntime
