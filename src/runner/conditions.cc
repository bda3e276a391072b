#include "runner/conditions.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/os_control_group.h"
#include "runner/machine.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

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
  const os::ControlGroup group = os::ReadControlGroup(root_.native());
  if (group.core_quota > 0) now.core_quota = group.core_quota;
  now.throttled = Nanos(group.throttled_ns);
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
