#pragma once

#include <functional>

#include "agent/protocol/messages.h"

namespace opmeter::agent {

using RunBatch = std::function<Result<Timings>(const RunMany&)>;

// Warms up after the first run, which the caller made, and measures. With a warm-up of 0 the first
// run counts towards the budget. Its only clock is the timings that it is given.
Status FollowSchedule(Nanos first_run, const Budget& budget, const RunBatch& run,
                      const std::function<void(Batch)>& report);

}  // namespace opmeter::agent
