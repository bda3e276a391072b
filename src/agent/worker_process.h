#pragma once

#include <cstdint>
#include <memory>

#include "agent/protocol/channel.h"
#include "base/descriptor.h"

namespace opmeter::agent {

// The agent starts itself with this argument to be a worker, whose standard input is a socket.
inline constexpr std::string_view kWorkerArgument = "--worker";

struct Desk {
  Channel channel;
  int input;  // The channel's.
};

// A process that runs models, as the agent sees it. When it crashes, hangs or outgrows the
// machine's memory, the reply is a Failure with the reason, and the worker is of no more use.
class WorkerProcess {
 public:
  static Result<std::unique_ptr<WorkerProcess>> Start(const std::string& program,
                                                      const StartWorker& request, Desk& desk);
  WorkerProcess(int process, Descriptor socket, Descriptor log, Nanos timeout, Desk& desk);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  // What the runtime prints meanwhile goes to the desk. If the desk goes, the worker is ended.
  Reply Ask(const WorkerRequest& request);
  void Pause();
  Counters ReadCounters() const;
  std::uint64_t PeakMemory() const;

 private:
  Status AwaitReply();
  void PassOnLog();
  int End();

  int process_;  // 0 once it has ended.
  Descriptor socket_;
  Descriptor log_;
  Channel channel_;
  Desk& desk_;
  Nanos timeout_;
  std::uint64_t memory_limit_;
  std::uint64_t earlier_peak_ = 0;  // The worker starts its peak anew whenever it has taken inputs.
  bool is_paused_ = false;
};

}  // namespace opmeter::agent
