#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "measure/target/script.h"

namespace opmeter {

struct WorkerOptions {
  std::shared_ptr<Target> target;
  Nanos timeout = std::chrono::minutes(5);  // For one load, or one run.
  std::function<void()> on_wait;            // Called several times a second during a request.
  std::function<void(std::string_view line)> on_log;  // What the runtime prints.
  std::vector<std::string> secrets;          // They are masked in all that the runtime says.
  std::vector<std::string> library_folders;  // Where a backend's own dependencies may be.
};

// A process on the target that runs models. When it crashes, hangs or outgrows the machine's
// memory, the request fails with the reason, and the worker is of no more use.
class Worker {
 public:
  static Result<Worker> Start(WorkerOptions options);
  Worker(Worker&&) = default;
  ~Worker();

  template <typename Request>
  Result<typename Request::Reply> Ask(Request request) {
    typename Request::Reply reply;
    Script script;
    script.Ask(*this, std::move(request), [&](auto given) { reply = std::move(given); });
    OPMETER_TRY(std::move(script).Run());
    return reply;
  }

  // These two are as in Script.
  Status SetInputs(const std::vector<Tensor>& inputs);
  void Pause() const;

  bool alive() const { return alive_ && options_.target->CheckLink().ok(); }
  // For untimed runs at the start of a script. While the agent waits for a distant desk, its
  // processor slows down.
  Nanos time_to_wake() const;

 private:
  friend class Script;

  Worker(WorkerOptions options, agent::WorkerId id) : options_(std::move(options)), id_(id) {}

  // Takes in any message about a request of this worker's. An error if that has failed.
  Status Hear(const agent::Reply& message);
  void TakeInLog(std::string_view text);
  void NoteError(std::string_view line);
  std::string Masked(std::string text) const;

  WorkerOptions options_;  // Its target is null once this object has been moved from.
  agent::WorkerId id_;
  bool alive_ = true;
  std::string unfinished_line_;
  std::string last_line_;
  std::vector<std::string> errors_;  // Printed during this request.
};

}  // namespace opmeter
