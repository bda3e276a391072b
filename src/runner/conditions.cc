#include "runner/conditions.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "runner/machine.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

// This process's group for the CPU, in version 1 or else 2, and the folder of that hierarchy.
std::pair<fs::path, fs::path> ControlGroup(const fs::path& root) {
  std::pair<fs::path, fs::path> place(root / "sys/fs/cgroup", "");
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.find(':') + 1;
    const std::size_t end = line.find(":/", start);
    if (end == std::string::npos) continue;
    const std::string controllers = "," + line.substr(start, end - start) + ",";
    if (controllers.find(",cpu,") != std::string::npos)
      return {place.first / "cpu", line.substr(end + 2)};
    if (end == start) place.second = line.substr(end + 2);
  }
  return place;
}

std::optional<double> QuotaOf(const fs::path& group) {
  double quota = 0;
  double period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

// Summed over the cores.
Nanos ThrottledIn(const fs::path& group) {
  std::ifstream counters(group / "cpu.stat");
  std::string name;
  for (std::int64_t count = 0; counters >> name >> count;) {
    if (name == "throttled_usec") return std::chrono::microseconds(count);
    if (name == "throttled_time") return Nanos(count);
  }
  return {};
}

// The tightest quota is the one that pauses a process. A container sees its own group as the root.
void AddQuota(const fs::path& root, Conditions& conditions) {
  for (auto [hierarchy, group] = ControlGroup(root);; group = group.parent_path()) {
    const std::optional<double> quota = QuotaOf(hierarchy / group);
    if (quota && (!conditions.core_quota || quota < conditions.core_quota)) {
      conditions.core_quota = quota;
      conditions.throttled = ThrottledIn(hierarchy / group);
    }
    if (!group.has_relative_path()) return;
  }
}

Nanos Queued(const fs::path& process) {
  Nanos sum{};
  std::error_code gone;
  for (fs::directory_iterator task(process / "task", gone); task != fs::directory_iterator();
       task.increment(gone)) {
    std::int64_t ran = 0;
    std::int64_t waited = 0;
    std::ifstream(task->path() / "schedstat") >> ran >> waited;
    sum += Nanos(waited);
  }
  return sum;
}

Nanos Stolen(const fs::path& root) {
  constexpr int kColumn = 8;
  cpu_set_t usable;
  CPU_ZERO(&usable);
  sched_getaffinity(0, sizeof usable, &usable);
  std::int64_t ticks = 0;
  std::ifstream lines(root / "proc/stat");
  for (std::string line; std::getline(lines, line) && line.starts_with("cpu");) {
    if (line.starts_with("cpu ")) continue;
    std::istringstream words(line.substr(3));
    int core = 0;
    std::int64_t count = 0;
    words >> core;
    for (int i = 0; i < kColumn; ++i) words >> count;
    if (words && CPU_ISSET(core, &usable)) ticks += count;
  }
  return Nanos(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK) * ticks;
}

}  // namespace

ConditionsWatch::ConditionsWatch(pid_t process, fs::path root)
    : process_(process), root_(std::move(root)), start_(Read()) {}

Conditions ConditionsWatch::Read() const {
  Conditions now{.usable_cores = CountCores(),
                 .wall = Now(),
                 .queued = Queued(root_ / "proc" / std::to_string(process_)),
                 .stolen = Stolen(root_)};
  AddQuota(root_, now);
  return now;
}

Conditions ConditionsWatch::SoFar(int threads) const {
  Conditions now = Read();
  for (Nanos Conditions::* time :
       {&Conditions::wall, &Conditions::throttled, &Conditions::queued, &Conditions::stolen})
    now.*time = std::max(now.*time - start_.*time, Nanos(0));
  now.throttled = std::min(now.throttled / std::clamp(threads, 1, now.usable_cores), now.wall);
  return now;
}

}  // namespace opmeter
