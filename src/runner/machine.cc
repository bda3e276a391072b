#include "runner/machine.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>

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

std::optional<std::uint64_t> Number(const std::filesystem::path& file, std::string_view key = "") {
  const std::string text = Field(file, key);
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

// The tightest limit of this process's control group and those above it.
std::uint64_t RoomInControlGroup() {
  const std::filesystem::path root = "/sys/fs/cgroup";
  std::uint64_t room = Number(root / "memory/memory.limit_in_bytes")
                           .value_or(std::numeric_limits<std::uint64_t>::max());
  std::filesystem::path group = Field("/proc/self/cgroup", "0::/");
  while (true) {
    if (const std::optional<std::uint64_t> limit = Number(root / group / "memory.max")) {
      const std::uint64_t used = Number(root / group / "memory.stat", "anon ").value_or(0);
      room = std::min(room, *limit - std::min(*limit, used));
    }
    if (!group.has_relative_path()) return room;
    group = group.parent_path();
  }
}

}  // namespace

int CountCores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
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
  const std::uint64_t room = RoomInControlGroup();
  const std::optional<std::uint64_t> free = Number("/proc/meminfo", "MemAvailable");
  return free ? std::min(*free * kBytesPerKiB, room) : room;
}

MemoryUse MemoryOf(pid_t process) {
  const std::string status = fmt::format("/proc/{}/status", process);
  return {Number(status, "RssAnon").value_or(0) * kBytesPerKiB,
          Number(status, "VmHWM").value_or(0) * kBytesPerKiB};
}

}  // namespace opmeter
