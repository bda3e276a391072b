#include "agent/worker/callers.h"

#include <atomic>
#include <latch>
#include <thread>

namespace opmeter::agent {

Result<Timings> RunCallers(const std::vector<Session*>& callers, std::uint64_t runs,
                           Heartbeat& heartbeat) {
  Timings timings{std::vector<Nanos>(runs)};
  std::vector<Status> statuses(callers.size());
  std::atomic<std::uint64_t> next = 0;
  std::latch ready(std::ssize(callers) + 1);
  const auto call = [&](std::size_t caller) {
    ready.arrive_and_wait();
    for (std::uint64_t run = 0; statuses[caller].ok() && (run = next++) < runs;) {
      statuses[caller] = callers[caller]->Ready();
      const Nanos start = Now();
      if (statuses[caller].ok()) statuses[caller] = callers[caller]->Run();
      timings.latencies[run] = Now() - start;
      if (caller == 0) heartbeat.AfterRun();
    }
  };
  const Nanos cpu_start = ProcessCpuTime();
  std::vector<std::jthread> threads;
  threads.reserve(callers.size());
  for (std::size_t caller = 0; caller < callers.size(); ++caller)
    threads.emplace_back(call, caller);
  const Nanos released = Now();
  ready.count_down();
  threads.clear();
  timings.wall_time = Now() - released;
  timings.cpu_time = ProcessCpuTime() - cpu_start;
  for (Status& status : statuses) OPMETER_TRY(std::move(status));
  return timings;
}

}  // namespace opmeter::agent
