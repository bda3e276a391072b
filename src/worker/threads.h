#pragma once

#include <sys/types.h>

#include <cstddef>
#include <vector>

#include "worker/protocol.h"

namespace opmeter::worker {

// Of this process, oldest first.
std::vector<pid_t> ThreadIds();

// One core each, if there are enough.
void PinThreads(const std::vector<pid_t>& threads, std::size_t first_core);

// One caller for each session in the list, which may repeat.
Result<Timings> RunCallers(const std::vector<Session*>& callers, std::uint64_t runs);

}  // namespace opmeter::worker
