#include <fmt/format.h>
#include <libproc.h>
#include <mach/mach.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/sysctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "agent/os/os.h"

namespace opmeter::os {
namespace {

// 0 if the system has no such name.
int SystemNumber(const std::string& name) {
  int number = 0;
  std::size_t size = sizeof number;
  sysctlbyname(name.c_str(), &number, &size, nullptr, 0);
  return number;
}

std::string SystemText(const std::string& name) {
  std::array<char, 256> text{};
  std::size_t size = text.size() - 1;
  sysctlbyname(name.c_str(), text.data(), &size, nullptr, 0);
  return text.data();
}

}  // namespace

int CountCores() { return SystemNumber("hw.logicalcpu"); }
int CountPhysicalCores() { return SystemNumber("hw.physicalcpu"); }
bool IsConfined() { return false; }
std::string ProcessorModel() { return SystemText("machdep.cpu.brand_string"); }

std::string DescribeMachine() {
  utsname system{};
  uname(&system);
  std::string kinds;
  const int levels = SystemNumber("hw.nperflevels");
  for (int level = 0; levels > 1 && level < levels; ++level) {
    const std::string start = fmt::format("hw.perflevel{}.", level);
    kinds += fmt::format("{} {}{}", SystemNumber(start + "logicalcpu"), SystemText(start + "name"),
                         level + 1 < levels ? " + " : ", ");
  }
  return fmt::format("{}, {}{} cores, {}, macOS", ProcessorModel(), kinds, CountCores(),
                     static_cast<const char*>(system.machine));
}

// macOS tells its temperatures and frequencies only through private interfaces.
ProcessorState ReadProcessorState() { return {}; }

bool HasFeature(std::string_view name) {
  for (const auto& [on_linux, own] :
       {std::pair("asimddp", "DotProd"), std::pair("i8mm", "I8MM"), std::pair("sme", "SME")}) {
    if (name.ends_with(on_linux))
      return SystemNumber(fmt::format("hw.optional.arm.FEAT_{}", own)) != 0;
  }
  return false;
}

CoreTimes ReadCoreTimes() {
  host_cpu_load_info load{};
  mach_msg_type_number_t count = HOST_CPU_LOAD_INFO_COUNT;
  host_statistics(mach_host_self(), HOST_CPU_LOAD_INFO, reinterpret_cast<host_info_t>(&load),
                  &count);
  const Nanos tick = Nanos(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
  CoreTimes times;
  for (const natural_t ticks : load.cpu_ticks) times.all += tick * ticks;
  times.busy = times.all - tick * load.cpu_ticks[CPU_STATE_IDLE];
  return times;
}

// The footprint is what macOS charges a process for. It leaves out mapped files.
MemoryUse MemoryOf(int process) {
  rusage_info_v4 use{};
  proc_pid_rusage(process, RUSAGE_INFO_V4, reinterpret_cast<rusage_info_t*>(&use));
  return {use.ri_phys_footprint, use.ri_lifetime_max_phys_footprint};
}

Conditions ReadConditions(int /*process*/) { return {.usable_cores = CountCores(), .wall = Now()}; }

// macOS cannot tie a process to its parent. A worker ends when it next finds its socket closed.
void BecomeExpendable() {
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
}

std::vector<int> ThreadIds() {
  thread_act_array_t threads = nullptr;
  mach_msg_type_number_t count = 0;
  if (task_threads(mach_task_self(), &threads, &count) != KERN_SUCCESS) return {};
  std::vector<int> ids(threads, threads + count);
  vm_deallocate(mach_task_self(), reinterpret_cast<vm_address_t>(threads), count * sizeof *threads);
  return ids;
}

// macOS does not let a program choose its cores.
void PinThreads(const std::vector<int>& /*threads*/, std::size_t /*first_core*/) {}

}  // namespace opmeter::os
