#pragma once

#include <string_view>

#include "formats/trace_json/event.h"

namespace opmeter::trace_json {

// Gives what ScanEvent gives for valid JSON, about twice as fast where an event has no escapes and
// no object but its arguments. It goes from colon to colon, so it does not see damage in the values
// that are not used.
Scan SkimEvent(std::string_view text, Event& event);

}  // namespace opmeter::trace_json
