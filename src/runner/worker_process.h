#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "io/file.h"
#include "io/subprocess.h"
#include "worker/protocol.h"

namespace opmeter {

struct WorkerOptions {
  Nanos timeout = std::chrono::minutes(5);  // For one load, or one run.
  std::function<void()> on_wait;            // Called several times a second during a request.
  std::function<void(std::string_view line)> on_log;  // What the runtime prints.
  std::vector<std::string> secrets;          // They are masked in all that the runtime says.
  std::vector<std::string> library_folders;  // Where a backend's own dependencies may be.
};

// A process that runs models. When it crashes, hangs or outgrows the machine's memory, the request
// fails with the reason, and the worker is of no more use.
class Worker {
 public:
  static Result<Worker> Start(WorkerOptions options);

  template <typename Request>
  Result<typename Request::Reply> Ask(Request request) {
    OPMETER_ASSIGN(worker::Reply reply, Exchange(std::move(request)));
    auto* answer = std::get_if<typename Request::Reply>(&reply);
    OPMETER_CHECK(answer != nullptr);
    return std::move(*answer);
  }

  // An idle runtime's threads can spin for tens of milliseconds. A request resumes it.
  void Pause();

  pid_t pid() const { return process_.pid(); }
  bool alive() const { return alive_; }

 private:
  Worker(WorkerOptions options, Descriptor socket, Descriptor log, Subprocess process);

  Result<worker::Reply> Exchange(const worker::Request& request);
  Status AwaitReply();
  void DrainLog();
  void NoteError(std::string_view line);
  std::string Masked(std::string text) const;
  int Stop();
  Status ExplainDeath();

  WorkerOptions options_;
  Descriptor socket_;
  Descriptor log_;
  Subprocess process_;
  bool alive_ = true;
  bool paused_ = false;
  std::uint64_t memory_limit_;
  std::string unfinished_line_;
  std::string last_line_;
  std::vector<std::string> errors_;  // Printed during this request.
};

}  // namespace opmeter
