#pragma once

#include <map>
#include <string>

#include "base/result.h"
#include "core/profile/profile.h"

namespace opmeter::openvino {

// The values in benchmark_report.csv or .json, by their keys in lower case.
using Facts = std::map<std::string, std::string, std::less<>>;

// A companion that holds the latency, the count of runs and the settings.
Result<Profile> SummaryOf(const Facts& setup, const Facts& results);

}  // namespace opmeter::openvino
