#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>

#include "agent/os/kernel_files.h"
#include "agent/os/os.h"
#include "base/os_control_group.h"

namespace opmeter::os {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kBytesPerKiB = 1024;

Nanos TimeOf(std::int64_t ticks) {
  return Nanos(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK) * ticks;
}

std::vector<int> UsableCores() {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

// The lowest of the logical cores that share this one's physical core.
int FirstSiblingOf(int core) {
  const std::string siblings =
      fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", core);
  return static_cast<int>(Number(siblings, "").value_or(core));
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
  const std::vector<int> usable = UsableCores();
  std::int64_t ticks = 0;
  std::ifstream lines(root / "proc/stat");
  for (std::string line; std::getline(lines, line) && line.starts_with("cpu");) {
    if (line.starts_with("cpu ")) continue;
    std::istringstream words(line.substr(3));
    int core = 0;
    std::int64_t count = 0;
    words >> core;
    for (int i = 0; i < kColumn; ++i) words >> count;
    if (words && std::ranges::binary_search(usable, core)) ticks += count;
  }
  return TimeOf(ticks);
}

}  // namespace

int CountCores() { return static_cast<int>(UsableCores().size()); }

bool IsConfined() { return std::ssize(UsableCores()) < sysconf(_SC_NPROCESSORS_ONLN); }

int CountPhysicalCores() {
  std::set<int> physical;
  for (const int core : UsableCores()) physical.insert(FirstSiblingOf(core));
  return static_cast<int>(physical.size());
}

bool HasFeature(std::string_view name) {
  static const std::string kAll =
      Field("/proc/cpuinfo", "flags") + Field("/proc/cpuinfo", "Features");
  return kAll.find(name) != std::string::npos;
}

std::string ProcessorModel() {
  std::ifstream lines("/proc/cpuinfo");
  std::string model;
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    for (const char* key : {"model", "stepping", "flags", "Features", "CPU "}) {
      if (line.starts_with(key)) model += line;
    }
  }
  return model;
}

std::string DescribeMachine() {
  utsname system{};
  uname(&system);
  return DescribeBoard("/", UsableCores(), static_cast<const char*>(system.machine));
}

ProcessorState ReadProcessorState() { return ReadProcessorStateIn("/", UsableCores()); }

CoreTimes ReadCoreTimes() {
  constexpr int kIdle = 3;
  constexpr int kWaitingForDisk = 4;
  constexpr int kColumns = 8;
  CoreTimes times;
  std::ifstream file("/proc/stat");
  std::string label;
  file >> label;
  std::int64_t ticks = 0;
  for (int column = 0; column < kColumns && file >> ticks; ++column) {
    times.all += TimeOf(ticks);
    if (column != kIdle && column != kWaitingForDisk) times.busy += TimeOf(ticks);
  }
  return times;
}

MemoryUse MemoryOf(int process) {
  const std::string status = fmt::format("/proc/{}/status", process);
  return {Number(status, "RssAnon").value_or(0) * kBytesPerKiB,
          Number(status, "VmHWM").value_or(0) * kBytesPerKiB};
}

Conditions ReadConditions(int process) { return ReadConditionsIn("/", process); }

Conditions ReadConditionsIn(const fs::path& root, int process) {
  const ControlGroup group = ReadControlGroup(root.native());
  return {.usable_cores = CountCores(),
          .core_quota = group.core_quota > 0 ? std::optional(group.core_quota) : std::nullopt,
          .wall = Now(),
          .throttled = Nanos(group.throttled_ns),
          .queued = Queued(root / "proc" / std::to_string(process)),
          .stolen = Stolen(root)};
}

void BecomeExpendable() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
}

std::vector<int> ThreadIds() {
  std::vector<int> ids;
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", ignored))
    ids.push_back(std::stoi(task.path().filename()));
  return ids;
}

void PinThreads(const std::vector<int>& threads, std::size_t first_core) {
  std::vector<int> cores = UsableCores();
  if (threads.size() > cores.size()) return;
  if (std::vector<int> fastest = FastestCores("/", cores); threads.size() <= fastest.size())
    cores = std::move(fastest);
  // Two threads of one physical core would slow each other, so they are the last resort.
  const auto siblings =
      std::ranges::stable_partition(cores, [](int core) { return FirstSiblingOf(core) == core; });
  if (threads.size() + siblings.size() <= cores.size())
    cores.erase(siblings.begin(), siblings.end());
  for (std::size_t i = 0; i < threads.size(); ++i) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cores[(first_core + i) % cores.size()], &set);
    sched_setaffinity(threads[i], sizeof set, &set);
  }
}

}  // namespace opmeter::os
