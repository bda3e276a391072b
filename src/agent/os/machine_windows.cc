#include <windows.h>

// These need <windows.h> first.
#include <cpuid.h>
#include <fmt/format.h>
#include <powrprof.h>

#include <algorithm>
#include <bit>
#include <map>

#include "agent/os/os.h"
#include "base/os_process.h"

namespace opmeter::os {
namespace {

struct PhysicalCore {
  GROUP_AFFINITY logical;  // Those that this process may use.
  int kind;                // Higher for a faster core.
};

// The fastest first. Only a machine of more than 64 logical cores has several groups, and the
// process's mask does not describe those.
std::vector<PhysicalCore> PhysicalCores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  DWORD size = 0;
  GetLogicalProcessorInformationEx(RelationProcessorCore, nullptr, &size);
  std::vector<char> bytes(size);
  const auto entry_at = [&](std::size_t offset) {
    return reinterpret_cast<SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX*>(bytes.data() + offset);
  };
  std::vector<PhysicalCore> cores;
  if (!GetLogicalProcessorInformationEx(RelationProcessorCore, entry_at(0), &size)) return cores;
  for (std::size_t offset = 0; offset < size; offset += entry_at(offset)->Size) {
    const PROCESSOR_RELATIONSHIP& core = entry_at(offset)->Processor;
    GROUP_AFFINITY logical = core.GroupMask[0];
    if (allowed != all) logical.Mask &= allowed;
    if (logical.Mask != 0) cores.push_back({logical, core.EfficiencyClass});
  }
  std::ranges::stable_sort(cores, std::greater(), &PhysicalCore::kind);
  return cores;
}

Nanos TimeOf(FILETIME time) { return Nanos(100 * std::bit_cast<std::int64_t>(time)); }

}  // namespace

int CountCores() { return ReadMachine().usable_cores; }
int CountPhysicalCores() { return static_cast<int>(PhysicalCores().size()); }

bool IsConfined() {
  return CountCores() < static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

std::string DescribeMachine() {
  std::map<int, int, std::greater<>> counts;
  for (const PhysicalCore& core : PhysicalCores())
    counts[core.kind] += std::popcount(core.logical.Mask);
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : counts)
    kinds.push_back(fmt::format("{} {}", count, kinds.empty() ? "performance" : "efficiency"));
  return fmt::format("{}, {}{} cores, x86_64, Windows", ReadMachine().processor.view(),
                     kinds.size() > 1 ? fmt::format("{}, ", fmt::join(kinds, " + ")) : "",
                     CountCores());
}

// The power plan does a governor's work. Temperatures are told only to administrators.
ProcessorState ReadProcessorState() {
  constexpr DWORD kBalanced = 0x381b4222;
  constexpr DWORD kHighPerformance = 0x8c5e7fda;
  constexpr DWORD kPowerSaver = 0xa1841308;
  GUID* plan = nullptr;
  if (PowerGetActiveScheme(nullptr, &plan) != ERROR_SUCCESS) return {};
  const DWORD start = plan->Data1;
  LocalFree(plan);
  return {start == kBalanced          ? "balanced"
          : start == kHighPerformance ? "high performance"
          : start == kPowerSaver      ? "power saver"
                                      : "custom"};
}

std::string ProcessorModel() {
  std::array<unsigned, 4> words{};
  __get_cpuid(1, words.data(), &words[1], &words[2], &words[3]);
  return fmt::format("{:x}", words[0]);
}

bool HasFeature(std::string_view name) {
  return name == "vnni" &&
         (__builtin_cpu_supports("avx512vnni") || __builtin_cpu_supports("avxvnni"));
}

CoreTimes ReadCoreTimes() {
  FILETIME idle{};
  FILETIME kernel{};  // With the idle time.
  FILETIME user{};
  GetSystemTimes(&idle, &kernel, &user);
  const Nanos all = TimeOf(kernel) + TimeOf(user);
  return {all, all - TimeOf(idle)};
}

Conditions ReadConditions(int /*process*/) { return {.usable_cores = CountCores(), .wall = Now()}; }

void PinThreads(const std::vector<int>& threads, std::size_t first_core) {
  std::vector<PhysicalCore> cores = PhysicalCores();
  if (threads.size() > cores.size()) return;
  const int slowest_needed = cores[threads.size() - 1].kind;
  std::erase_if(cores, [&](const PhysicalCore& core) { return core.kind < slowest_needed; });
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const HANDLE thread =
        OpenThread(THREAD_SET_INFORMATION | THREAD_QUERY_INFORMATION, FALSE, threads[i]);
    SetThreadGroupAffinity(thread, &cores[(first_core + i) % cores.size()].logical, nullptr);
    CloseHandle(thread);
  }
}

Nanos ThreadCpuTime() {
  std::array<FILETIME, 4> times{};
  GetThreadTimes(GetCurrentThread(), times.data(), &times[1], &times[2], &times[3]);
  return TimeOf(times[2]) + TimeOf(times[3]);
}

}  // namespace opmeter::os
