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
  std::map<std::uint64_t, std::function<void()>> interruptions;
  std::uint64_t last_id = 0;
  int signal = 0;  // The one that has interrupted the main thread.
};

Registry& TheRegistry() {
  // Never destroyed: a signal may come while the program exits.
  static auto* registry = new Registry;
  return *registry;
}

void EndBy(int number) {
  // The lock is kept to the end, so no other thread makes anything new or reports anything.
  const auto lock = DeferSignals();
  // An action may add or cancel others.
  for (auto& actions = TheRegistry().actions; !actions.empty();)
    actions.extract(std::prev(actions.end())).mapped()();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, number);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(number);
}

void AwaitSignal(sigset_t signals) {
  constexpr timespec kTimeToReport{.tv_sec = 30};
  int number = 0;
  sigwait(&signals, &number);
  auto lock = DeferSignals();
  if (!TheRegistry().interruptions.empty()) {
    TheRegistry().signal = number;
    for (const auto& [id, action] : TheRegistry().interruptions) action();
    lock.unlock();
    sigtimedwait(&signals, nullptr, &kTimeToReport);
  }
  EndBy(number);
}

}  // namespace

Cleanup::Cleanup(std::function<void()> action) {
  const auto lock = DeferSignals();
  id_ = ++TheRegistry().last_id;
  TheRegistry().actions.emplace(id_, std::move(action));
}

Cleanup Cleanup::ToInterrupt(std::function<void()> action) {
  const auto lock = DeferSignals();
  Cleanup interruption;
  interruption.id_ = ++TheRegistry().last_id;
  TheRegistry().interruptions.emplace(interruption.id_, std::move(action));
  return interruption;
}

Cleanup::~Cleanup() {
  if (id_ == 0) return;
  const auto lock = DeferSignals();
  TheRegistry().interruptions.erase(id_);
  if (const auto action = TheRegistry().actions.extract(id_)) action.mapped()();
}

void Cleanup::Cancel() {
  const auto lock = DeferSignals();
  TheRegistry().interruptions.erase(id_);
  TheRegistry().actions.erase(std::exchange(id_, 0));
}

std::unique_lock<std::recursive_mutex> DeferSignals() {
  return std::unique_lock(TheRegistry().mutex);
}

bool AwaitAnySignal() {
  const auto lock = DeferSignals();
  return TheRegistry().signal != 0;
}

void EndIfInterrupted() {
  const auto lock = DeferSignals();
  if (TheRegistry().signal != 0) EndBy(TheRegistry().signal);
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
