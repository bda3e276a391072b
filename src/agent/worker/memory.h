#pragma once

#include "agent/os/os.h"
#include "agent/protocol/messages.h"
#include "agent/worker/heartbeat.h"

namespace opmeter::agent {

// Weighs the first session of a process. A process that frees at once measures `needed_by_runs` and
// `weight_copies`, and any other process the rest of what is measured.
class Weigher {
 public:
  // Call it between loading the model and giving it inputs.
  static Result<Weigher> AfterLoad(Runtime& runtime, Load load);

  // Runs the session a few times, and releases it.
  Result<MemoryProfile> Weigh(std::unique_ptr<Session> session, Heartbeat& heartbeat) const;

 private:
  Weigher(Runtime& runtime, Load load, const os::OwnMemory& loaded)
      : runtime_(&runtime), load_(std::move(load)), loaded_(loaded) {}

  Runtime* runtime_;
  Load load_;
  os::OwnMemory loaded_;
};

}  // namespace opmeter::agent
