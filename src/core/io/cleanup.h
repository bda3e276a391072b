#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>

namespace opmeter {

// An action that runs once: when this object is destroyed, or when a signal ends the program.
class Cleanup {
 public:
  Cleanup() = default;
  explicit Cleanup(std::function<void()> action);
  // The action runs only on a signal, and makes the main thread stop its work. That thread then
  // has some time to report what it has, before the signal takes its course. A second signal ends
  // the wait.
  static Cleanup ToInterrupt(std::function<void()> action);
  Cleanup(Cleanup&& other) noexcept : id_(std::exchange(other.id_, 0)) {}
  Cleanup& operator=(Cleanup&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Cleanup();

  explicit operator bool() const { return id_ != 0; }

  // Drops the action without running it.
  void Cancel();

 private:
  std::uint64_t id_ = 0;
};

// Holds back the signal's cleanup, so that making a thing and registering its Cleanup are one step.
[[nodiscard]] std::unique_lock<std::recursive_mutex> DeferSignals();

// For a failure that a signal may have caused. If the signal is ending the program, this never
// returns. True if the signal has only interrupted the main thread.
bool AwaitAnySignal();
// The main thread's last call. If a signal has interrupted it, that signal ends the program now.
void EndIfInterrupted();

// From now on SIGINT, SIGTERM, SIGHUP and SIGQUIT run every Cleanup, newest first, and then end the
// program as they would have. Call it before any thread starts.
void CleanUpOnSignals();

}  // namespace opmeter
