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
  Cleanup(Cleanup&& other) noexcept : id_(std::exchange(other.id_, 0)) {}
  Cleanup& operator=(Cleanup&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Cleanup();

  // Drops the action without running it.
  void Cancel();

 private:
  std::uint64_t id_ = 0;
};

// Holds back the signal's cleanup, so that making a thing and registering its Cleanup are one step.
[[nodiscard]] std::unique_lock<std::recursive_mutex> DeferSignals();

// From now on SIGINT, SIGTERM, SIGHUP and SIGQUIT run every Cleanup, newest first, and then end the
// program as they would have. Call it before any thread starts.
void CleanUpOnSignals();

}  // namespace opmeter
