#pragma once

#include <tuple>

#include "worker/protocol.h"

namespace opmeter::worker {

// Tells opmeter that a request of many runs has not hung. It is for one thread.
class Heartbeat {
 public:
  void AfterRun() {
    if (Now() - last_ < StillRunning::kPeriod) return;
    // If opmeter has gone, sending the reply will show it.
    std::ignore = Send(kSocket, Reply(StillRunning()));
    last_ = Now();
  }

 private:
  Nanos last_ = Now();
};

}  // namespace opmeter::worker
