#include "runner/machine.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>

#include "base/os_control_group.h"

namespace opmeter {
namespace {

constexpr std::uint64_t kBytesPerKiB = 1024;

// The rest of the first line that starts with `key`, after any separator.
std::string Field(const std::filesystem::path& file, std::string_view key) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(key)) continue;
    return line.substr(std::min(line.find_first_not_of(" \t:", key.size()), line.size()));
  }
  return "";
}

std::optional<std::uint64_t> Number(const std::filesystem::path& file, std::string_view key) {
  const std::string text = Field(file, key);
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

}  // namespace

int CountCores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

std::optional<int> CountConfinedCores() {
  cpu_set_t usable;
  CPU_ZERO(&usable);
  sched_getaffinity(0, sizeof usable, &usable);
  if (CPU_COUNT(&usable) >= sysconf(_SC_NPROCESSORS_ONLN)) return std::nullopt;
  std::set<std::uint64_t> cores;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (!CPU_ISSET(processor, &usable)) continue;
    const std::string siblings =
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", processor);
    cores.insert(Number(siblings, "").value_or(processor));
  }
  return static_cast<int>(cores.size());
}

bool HasInt8DotProducts() {
  const std::string features = Field("/proc/cpuinfo", "flags") + Field("/proc/cpuinfo", "Features");
  return features.find("vnni") != std::string::npos ||
         features.find("asimddp") != std::string::npos;
}

std::string DescribeMachine() {
  utsname system{};
  uname(&system);
  const std::string processor = Field("/proc/cpuinfo", "model name");
  return fmt::format("{}{}{} cores, {}", processor, processor.empty() ? "" : ", ", CountCores(),
                     static_cast<const char*>(system.machine));
}

std::uint64_t AvailableMemory() {
  const std::uint64_t room = os::ReadControlGroup().memory_room;
  const std::optional<std::uint64_t> free = Number("/proc/meminfo", "MemAvailable");
  return free ? std::min(*free * kBytesPerKiB, room) : room;
}

MemoryUse MemoryOf(pid_t process) {
  const std::string status = fmt::format("/proc/{}/status", process);
  return {Number(status, "RssAnon").value_or(0) * kBytesPerKiB,
          Number(status, "VmHWM").value_or(0) * kBytesPerKiB};
}

}  // namespace opmeter
