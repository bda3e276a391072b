#include "agent/worker_process.h"

#include <fmt/format.h>

#include "agent/os/os.h"
#include "base/os_children.h"
#include "base/os_control_group.h"

namespace opmeter::agent {

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::Start(const std::string& program,
                                                            const StartWorker& request,
                                                            Desk& desk) {
  OPMETER_ASSIGN(auto sockets, os::MakeSocketPair());
  OPMETER_ASSIGN(auto log, os::MakePipe());
  OPMETER_ASSIGN(const int process,
                 os::Spawn({program, std::string(kWorkerArgument)},
                           {.input = sockets[1].get(),
                            .output = log[1].get(),
                            .errors = log[1].get(),
                            .settings = os::LibraryPathFor(request.library_folders)}));
  return std::make_unique<WorkerProcess>(process, std::move(sockets[0]), std::move(log[0]),
                                         request.timeout, desk);
}

WorkerProcess::WorkerProcess(int process, Descriptor socket, Descriptor log, Nanos timeout,
                             Desk& desk)
    : process_(process),
      socket_(std::move(socket)),
      log_(std::move(log)),
      channel_(socket_.get(), socket_.get()),
      desk_(desk),
      timeout_(timeout),
      // The margin is for the memory that the worker can take between two checks.
      memory_limit_(os::AvailableMemory() / 10 * 9) {}

WorkerProcess::~WorkerProcess() { End(); }

Reply WorkerProcess::Ask(const WorkerRequest& request) {
  if (std::exchange(is_paused_, false)) os::ResumeProcess(process_);
  if (std::holds_alternative<SetInputs>(request)) earlier_peak_ = PeakMemory();
  for (bool is_alive = process_ != 0 && channel_.Send(request); is_alive;) {
    if (const Status error = AwaitReply(); !error.ok()) {
      End();
      return Failure{error.code(), error.origin(), std::string(error.message()), true};
    }
    std::optional<Reply> reply = channel_.Receive<Reply>();
    is_alive = reply.has_value();
    if (!is_alive || std::holds_alternative<StillRunning>(*reply)) continue;
    PassOnLog();
    return *std::move(reply);
  }
  const int status = End();
  PassOnLog();
  return Failure{Code::kCrashed, Origin::kRuntime, os::DescribeEnd(status), true};
}

void WorkerProcess::Pause() {
  // Windows counts how often a process was paused, and one resumption would not be enough.
  if (process_ != 0 && !std::exchange(is_paused_, true)) os::PauseProcess(process_);
}

Counters WorkerProcess::ReadCounters() const {
  return {os::ReadConditions(process_), PeakMemory(), os::ReadProcessorState()};
}

std::uint64_t WorkerProcess::PeakMemory() const {
  return std::max(earlier_peak_, os::MemoryOf(process_).peak);
}

Status WorkerProcess::AwaitReply() {
  constexpr auto kTick = Channel::kTick;
  if (channel_.has_unread()) return {};
  for (Nanos waited{}; waited < timeout_ + StillRunning::kPeriod;) {
    const Nanos before = Now();
    const unsigned ready = os::WaitToRead({socket_.get(), log_.get(), desk_.input}, kTick);
    if (!desk_.channel.IsStillThere())
      return {Code::kFailed, Origin::kSystem, "opmeter's agent was stopped"};
    if ((ready & 1) != 0) return {};
    if ((ready & 2) != 0) PassOnLog();
    // Time for which the machine or the agent was suspended is not the runtime's.
    waited += std::min<Nanos>(Now() - before, 2 * kTick);
    if (os::MemoryOf(process_).anonymous > memory_limit_) {
      return TooLarge(fmt::format("the model needs more memory than the {:.1f} GB that is free",
                                  static_cast<double>(memory_limit_) / 1e9));
    }
  }
  return {Code::kTimedOut, Origin::kRuntime,
          fmt::format(
              "the runtime gave no answer in {:g} s; if the model is that slow, raise --timeout",
              std::chrono::duration<double>(timeout_).count())};
}

void WorkerProcess::PassOnLog() {
  // No more than a pipe holds, so that a runtime which prints for ever still times out.
  constexpr std::size_t kMost = 65536;
  if (os::WaitToRead({log_.get()}, {}) == 0) return;
  std::string text(kMost, '\0');
  text.resize(os::ReadSome(log_.get(), text));
  // If the desk has gone, its stream's end will show that.
  if (!text.empty()) desk_.channel.Send(Reply(Printed{std::move(text)}));
}

int WorkerProcess::End() { return process_ == 0 ? 0 : os::EndChild(std::exchange(process_, 0)); }

}  // namespace opmeter::agent
