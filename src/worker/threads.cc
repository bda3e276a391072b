#include "worker/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <latch>
#include <thread>

#include "worker/heartbeat.h"

namespace opmeter::worker {

namespace {

bool IsFirstOfItsCore(int processor) {
  int first = processor;
  std::ifstream("/sys/devices/system/cpu/cpu" + std::to_string(processor) +
                "/topology/thread_siblings_list") >>
      first;
  return first == processor;
}

}  // namespace

std::vector<pid_t> ThreadIds() {
  std::vector<pid_t> ids;
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", ignored))
    ids.push_back(std::stoi(task.path().filename()));
  return ids;
}

void PinThreads(const std::vector<pid_t>& threads, std::size_t first_core) {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  if (threads.size() > cores.size()) return;
  // Two threads of one physical core would slow each other, so they are the last resort.
  const auto siblings = std::ranges::stable_partition(cores, IsFirstOfItsCore);
  if (threads.size() + siblings.size() <= cores.size())
    cores.erase(siblings.begin(), siblings.end());
  for (std::size_t i = 0; i < threads.size(); ++i) {
    CPU_ZERO(&set);
    CPU_SET(cores[(first_core + i) % cores.size()], &set);
    sched_setaffinity(threads[i], sizeof set, &set);
  }
}

Result<Timings> RunCallers(const std::vector<Session*>& callers, std::uint64_t runs) {
  Timings timings{std::vector<Nanos>(runs)};
  std::vector<Status> statuses(callers.size());
  std::atomic<std::uint64_t> next = 0;
  std::latch ready(std::ssize(callers) + 1);
  const auto call = [&](std::size_t caller) {
    Heartbeat heartbeat;
    ready.arrive_and_wait();
    for (std::uint64_t run = 0; statuses[caller].ok() && (run = next++) < runs;) {
      const Nanos start = Now();
      statuses[caller] = callers[caller]->Run();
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

}  // namespace opmeter::worker
