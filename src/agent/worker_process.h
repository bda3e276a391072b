#pragma once

#include <cstdint>
#include <memory>

#include "agent/protocol.h"
#include "base/descriptor.h"

namespace opmeter::agent {

// The agent starts itself with this argument to be a worker, which answers on this descriptor.
inline constexpr std::string_view kWorkerArgument = "--worker";
inline constexpr int kWorkerSocket = 3;

// A process that runs models, as the agent sees it. When it crashes, hangs or outgrows the
// machine's memory, the reply is a Failure with the reason, and the worker is of no more use.
class WorkerProcess {
 public:
  static Result<std::unique_ptr<WorkerProcess>> Start(const StartWorker& request);
  WorkerProcess(int process, Descriptor socket, Descriptor log, Nanos timeout);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  // What the runtime prints meanwhile goes to the desk. If the desk's input ends, so does the
  // worker.
  Reply Ask(const WorkerRequest& request, Channel& desk, int desk_input);
  void Pause();
  Counters ReadCounters() const;

 private:
  Status AwaitReply(Channel& desk, int desk_input);
  void PassOnLog(Channel& desk);
  int End();

  int process_;  // 0 once it has ended.
  Descriptor socket_;
  Descriptor log_;
  Channel channel_;
  Nanos timeout_;
  std::uint64_t memory_limit_;
  bool is_paused_ = false;
};

}  // namespace opmeter::agent
