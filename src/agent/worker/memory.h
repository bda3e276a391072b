#pragma once

#include "agent/protocol/messages.h"
#include "agent/worker/heartbeat.h"

namespace opmeter::agent {

// Loads the model, and runs it a few times. The process must have had no session before.
Result<MemoryProfile> WeighSession(Runtime& runtime, Weigh request, Heartbeat& heartbeat);

}  // namespace opmeter::agent
