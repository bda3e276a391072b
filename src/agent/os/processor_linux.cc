// The kinds of core that a machine has, and how fast they are allowed to run.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "agent/folders.h"
#include "agent/os/kernel_files.h"

namespace opmeter::os {
namespace {

namespace fs = std::filesystem;
using agent::EntriesStartingWith;

struct KindOfCore {
  std::string name;
  std::uint64_t kilohertz = 0;  // The highest; 0 if unknown.
  std::vector<int> cores;
};

fs::path FolderOfCore(const fs::path& root, int core) {
  return root / fmt::format("sys/devices/system/cpu/cpu{}", core);
}

// An Arm core gives only the numbers of its designer and its part.
std::string ArmName(std::uint64_t implementer, std::uint64_t part) {
  constexpr std::uint64_t kArm = 0x41;
  static const std::map<std::uint64_t, std::string_view> kParts = {
      {0xd03, "Cortex-A53"},   {0xd04, "Cortex-A35"},  {0xd05, "Cortex-A55"},
      {0xd07, "Cortex-A57"},   {0xd08, "Cortex-A72"},  {0xd09, "Cortex-A73"},
      {0xd0a, "Cortex-A75"},   {0xd0b, "Cortex-A76"},  {0xd0c, "Neoverse-N1"},
      {0xd0d, "Cortex-A77"},   {0xd40, "Neoverse-V1"}, {0xd41, "Cortex-A78"},
      {0xd42, "Cortex-A78AE"}, {0xd44, "Cortex-X1"},   {0xd46, "Cortex-A510"},
      {0xd47, "Cortex-A710"},  {0xd48, "Cortex-X2"},   {0xd49, "Neoverse-N2"},
      {0xd4d, "Cortex-A715"},  {0xd4e, "Cortex-X3"},   {0xd4f, "Neoverse-V2"},
      {0xd80, "Cortex-A520"},  {0xd81, "Cortex-A720"}, {0xd82, "Cortex-X4"}};
  if (implementer == kArm && kParts.contains(part)) return std::string(kParts.at(part));
  return fmt::format("Arm core {:#x}/{:#x}", implementer, part);
}

// By core. A processor whose cores are all alike and that has a name of its own gives none.
std::map<int, std::string> NamesOfCores(const fs::path& root) {
  std::map<int, std::string> names;
  std::ifstream lines(root / "proc/cpuinfo");
  int core = 0;
  std::uint64_t implementer = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::uint64_t value = std::strtoull(line.c_str() + (line.find(':') + 1), nullptr, 0);
    if (line.starts_with("processor")) core = static_cast<int>(value);
    if (line.starts_with("CPU implementer")) implementer = value;
    if (line.starts_with("CPU part")) names[core] = ArmName(implementer, value);
  }
  // Intel's two kinds each have a list such as "0-7,12".
  for (const auto& [unit, name] :
       {std::pair("cpu_core", "performance"), std::pair("cpu_atom", "efficiency")}) {
    std::istringstream list(Field(root / "sys/devices" / unit / "cpus"));
    for (std::string range; std::getline(list, range, ',');) {
      const int last = std::atoi(range.c_str() + (range.find('-') + 1));
      for (core = std::atoi(range.c_str()); core <= last; ++core) names[core] = name;
    }
  }
  return names;
}

// The fastest first.
std::vector<KindOfCore> KindsOf(const fs::path& root, const std::vector<int>& cores) {
  std::map<int, std::string> names = NamesOfCores(root);
  std::vector<KindOfCore> kinds;
  for (const int core : cores) {
    auto kind = std::ranges::find(kinds, names[core], &KindOfCore::name);
    if (kind == kinds.end()) kind = kinds.insert(kind, {names[core]});
    kind->cores.push_back(core);
    kind->kilohertz = std::max(
        kind->kilohertz, Number(FolderOfCore(root, core) / "cpufreq/cpuinfo_max_freq").value_or(0));
  }
  // A small core can have the frequency of a large one, but not the scheduler's capacity.
  std::ranges::stable_sort(kinds, std::greater(), [&](const KindOfCore& kind) {
    return std::pair(Number(FolderOfCore(root, kind.cores[0]) / "cpu_capacity").value_or(0),
                     kind.kilohertz);
  });
  return kinds;
}

bool NamesProcessor(std::string name) {
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  constexpr std::array kParts = {"cpu", "soc", "core", "x86_pkg", "k10temp", "processor"};
  return std::ranges::any_of(kParts, [&](const char* one) { return name.find(one) != name.npos; });
}

std::optional<double> HottestSensor(const fs::path& root) {
  std::optional<double> hottest;
  for (const auto& [folder, name, value] : {std::array{"sys/class/thermal", "type", "temp"},
                                            std::array{"sys/class/hwmon", "name", "temp1_input"}}) {
    for (const fs::path& sensor : EntriesStartingWith(root / folder, "")) {
      const auto thousandths = NamesProcessor(Field(sensor / name)) ? Number(sensor / value) : 0;
      if (thousandths > 0U && thousandths < 200'000U)
        hottest =
            std::max(hottest.value_or(0), static_cast<double>(thousandths.value_or(0)) / 1000);
    }
  }
  return hottest;
}

// A source that exists tells when nothing slows the processor, too.
void NoteSlowing(ProcessorState& state, const char* cause, bool is_now, std::uint64_t times) {
  if (is_now || !state.slowed_by) state.slowed_by = is_now ? cause : "";
  state.slowdowns[cause] += times;
}

void ReadSlowing(const fs::path& root, const std::vector<int>& cores, ProcessorState& state) {
  // Intel's processors slow themselves, and count.
  for (const int core : cores) {
    for (const char* counter : {"core_throttle_count", "package_throttle_count"}) {
      if (const auto times = Number(FolderOfCore(root, core) / "thermal_throttle" / counter))
        NoteSlowing(state, "heat", false, *times);
    }
  }
  // On most boards Linux does it, and calls that cooling.
  for (const fs::path& device : EntriesStartingWith(root / "sys/class/thermal", "cooling_device")) {
    if (Field(device / "type").find("cpufreq") == std::string::npos) continue;
    NoteSlowing(state, "heat", Number(device / "cur_state") > 0U,
                Number(device / "stats/total_trans").value_or(0));
  }
  // A Raspberry Pi's firmware does it. Sixteen bits up, each flag stays set once it has been set.
  constexpr std::uint64_t kLowVoltage = 0b0001;
  constexpr std::uint64_t kHeat = 0b1010;
  for (const fs::path& bus : EntriesStartingWith(root / "sys/devices/platform", "soc")) {
    for (const fs::path& device : EntriesStartingWith(bus, "soc")) {
      const std::optional<std::uint64_t> flags = Number(device / "get_throttled", "", 16);
      if (!flags) continue;
      for (const auto& [cause, bits] : {std::pair("heat", kHeat), {"low voltage", kLowVoltage}})
        NoteSlowing(state, cause, (*flags & bits) != 0, *flags >> 16 & bits);
    }
  }
  for (const fs::path& sensor : EntriesStartingWith(root / "sys/class/hwmon", "")) {
    if (Field(sensor / "name") == "rpi_volt")
      NoteSlowing(state, "low voltage", Number(sensor / "in0_lcrit_alarm") > 0U, 0);
  }
}

}  // namespace

std::string Field(const fs::path& file, std::string_view key) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(key)) continue;
    return line.substr(std::min(line.find_first_not_of(" \t:", key.size()), line.size()));
  }
  return "";
}

std::optional<std::uint64_t> Number(const fs::path& file, std::string_view key, int base) {
  const std::string text = Field(file, key);
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

std::string DescribeBoard(const fs::path& root, const std::vector<int>& cores,
                          std::string_view architecture) {
  const std::vector<KindOfCore> kinds = KindsOf(root, cores);
  std::vector<std::string> names;
  for (const KindOfCore& kind : kinds) {
    std::string& name = names.emplace_back(kind.name);
    if (kinds.size() == 1) break;
    name = fmt::format("{} {}", kind.cores.size(), name);
    if (kind.kilohertz > 0)
      name += fmt::format(" at {:.1f} GHz", static_cast<double>(kind.kilohertz) / 1e6);
  }
  const std::string board = Field(root / "proc/device-tree/model");
  std::vector<std::string> parts = {board.empty() ? Field(root / "proc/cpuinfo", "model name")
                                                  : board.substr(0, board.find('\0')),
                                    fmt::format("{}", fmt::join(names, " + ")),
                                    fmt::format("{} cores", cores.size()),
                                    std::string(architecture)};
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<int> FastestCores(const fs::path& root, const std::vector<int>& cores) {
  return cores.empty() ? cores : KindsOf(root, cores).front().cores;
}

ProcessorState ReadProcessorStateIn(const fs::path& root, const std::vector<int>& cores) {
  std::set<std::string> governors;
  for (const int core : cores)
    governors.insert(Field(FolderOfCore(root, core) / "cpufreq/scaling_governor"));
  governors.erase("");
  ProcessorState state{fmt::format("{}", fmt::join(governors, " and ")), HottestSensor(root)};
  ReadSlowing(root, cores, state);
  return state;
}

}  // namespace opmeter::os
