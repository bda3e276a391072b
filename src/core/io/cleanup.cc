#include "core/io/cleanup.h"

#include <pthread.h>

#include <csignal>
#include <map>
#include <thread>

namespace opmeter {
namespace {

struct Registry {
  std::recursive_mutex mutex;
  std::map<std::uint64_t, std::function<void()>> actions;
  std::uint64_t last_id = 0;
};

Registry& TheRegistry() {
  // Never destroyed: a signal may come while the program exits.
  static auto* registry = new Registry;
  return *registry;
}

void AwaitSignal(sigset_t signals) {
  int number = 0;
  sigwait(&signals, &number);
  // The lock is kept to the end, so the main thread makes nothing new and reports nothing.
  const auto lock = DeferSignals();
  // An action may add or cancel others.
  for (auto& actions = TheRegistry().actions; !actions.empty();)
    actions.extract(std::prev(actions.end())).mapped()();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(number);
}

}  // namespace

Cleanup::Cleanup(std::function<void()> action) {
  const auto lock = DeferSignals();
  id_ = ++TheRegistry().last_id;
  TheRegistry().actions.emplace(id_, std::move(action));
}

Cleanup::~Cleanup() {
  if (id_ == 0) return;
  const auto lock = DeferSignals();
  if (const auto action = TheRegistry().actions.extract(id_)) action.mapped()();
}

void Cleanup::Cancel() {
  const auto lock = DeferSignals();
  TheRegistry().actions.erase(std::exchange(id_, 0));
}

std::unique_lock<std::recursive_mutex> DeferSignals() {
  return std::unique_lock(TheRegistry().mutex);
}

void CleanUpOnSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction inherited{};
    sigaction(number, nullptr, &inherited);
    // A signal that nohup ignores stays ignored.
    if (inherited.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(AwaitSignal, signals).detach();
}

}  // namespace opmeter
