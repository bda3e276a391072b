#pragma once

#include "agent/protocol/channel.h"

namespace opmeter::agent {

// Tells the agent that a request of many runs has not hung. It is for one thread at a time.
class Heartbeat {
 public:
  explicit Heartbeat(Channel& agent) : agent_(agent) {}

  void AfterRun() {
    if (Now() - last_ < StillRunning::kPeriod) return;
    // If the agent has gone, sending the reply will show it.
    agent_.Send(Reply(StillRunning()));
    last_ = Now();
  }

 private:
  Channel& agent_;
  Nanos last_ = Now();
};

}  // namespace opmeter::agent
