#pragma once

#include <string_view>

#include "base/result.h"
#include "core/profile/profile.h"

namespace opmeter::openvino {

Result<Profile> ReadCsvCounters(std::string_view text);
Result<Profile> ReadCsvSummary(std::string_view text);

// Counters or a summary.
Result<Profile> ReadJsonReport(std::string_view text);

}  // namespace opmeter::openvino
