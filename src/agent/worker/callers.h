#pragma once

#include <vector>

#include "agent/worker/heartbeat.h"

namespace opmeter::agent {

// One caller for each session in the list, which may repeat.
Result<Timings> RunCallers(const std::vector<Session*>& callers, std::uint64_t runs,
                           Heartbeat& heartbeat);

}  // namespace opmeter::agent
