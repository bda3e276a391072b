#pragma once

#include <string>

#include "monitor/metrics/metrics.h"

namespace opmeter {

inline constexpr const char* kPrometheusType = "text/plain; version=0.0.4; charset=utf-8";

std::string ToPrometheus(const metrics::Snapshot& snapshot);

}  // namespace opmeter
