#pragma once

#include <array>
#include <source_location>
#include <string_view>

#include "base/status.h"
#include "opmeter/status.h"

namespace opmeter::telemetry {

// The public form of a status, which is reported if it is an error.
opmeter_status Publish(const Status& status, std::uint32_t session_id = 0);

// An error of the runtime's own, with the name of its code. It is not reported yet.
opmeter_status RuntimeError(int code, std::string_view type, std::string_view message,
                            std::source_location where = std::source_location::current());

// The texts are the type, the message, the file and the function.
opmeter_status MakeError(opmeter_code code, int runtime_code,
                         const std::array<std::string_view, 4>& texts, unsigned line);

}  // namespace opmeter::telemetry
