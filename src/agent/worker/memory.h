#pragma once

#include "agent/os/os.h"
#include "agent/protocol/messages.h"
#include "agent/worker/heartbeat.h"

// Weighs the first session of a process. A process that frees at once measures `needed_by_runs` and
// `weight_copies`, and any other process the rest of what is measured.
namespace opmeter::agent {

// Call it between loading the model and giving it inputs.
Result<os::OwnMemory> WeighAfterLoad(const Load& load);

// Runs the session a few times, and releases it.
Result<MemoryProfile> WeighRuns(Runtime& runtime, const Load& load, const os::OwnMemory& loaded,
                                std::unique_ptr<Session> session, Heartbeat& heartbeat);

}  // namespace opmeter::agent
