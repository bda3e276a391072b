#include <pthread.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/os_process.h"

#if defined(__APPLE__)
#include <mach/mach.h>
#include <sys/sysctl.h>
#else
#include <sys/syscall.h>
#endif
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <array>
#include <cstdlib>
#include <ctime>

#include "base/atomic.h"
#include "base/os_control_group.h"
#include "base/os_files.h"

namespace opmeter::os {
namespace {

pthread_key_t exit_key;
void (*exit_function)() = nullptr;

// The rest of the first line that starts with the key, after any separator.
TextBuffer Field(const TextBuffer& file, std::string_view key) {
  for (std::string_view rest = file.view(); !rest.empty();) {
    std::string_view line = FirstOf(rest, rest.find('\n'));
    rest = After(rest, line.size() + 1);
    if (!line.starts_with(key)) continue;
    line = After(line, key.size());
    return TextBuffer(After(line, line.find_first_not_of(" \t:")));
  }
  return {};
}

}  // namespace

std::int64_t ProcessId() { return getpid(); }

std::uint32_t ThreadId() {
#if defined(__APPLE__)
  std::uint64_t id = 0;
  pthread_threadid_np(nullptr, &id);
  return static_cast<std::uint32_t>(id);
#else
  return static_cast<std::uint32_t>(syscall(SYS_gettid));
#endif
}

int CountThreads() { return std::atoi(Field(ReadStart("/proc/self/status"), "Threads").c_str()); }

Memory ReadMemory() {
#if defined(__APPLE__)
  mach_task_basic_info facts{};
  mach_msg_type_number_t count = MACH_TASK_BASIC_INFO_COUNT;
  task_info(mach_task_self(), MACH_TASK_BASIC_INFO, reinterpret_cast<task_info_t>(&facts), &count);
  return {facts.resident_size, facts.resident_size_max};
#else
  // getrusage is quicker, but its peak may be that of the program which started this one.
  const TextBuffer status = ReadStart("/proc/self/status");
  const auto bytes = [&](const char* key) {
    return std::strtoull(Field(status, key).c_str(), nullptr, 10) * 1024;
  };
  return {bytes("VmRSS"), bytes("VmHWM")};
#endif
}

void Pause() { usleep(50); }

void OnFork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

void SetThreadExit(void (*function)()) {
  const auto call = [](void* /*value*/) {
    if (const auto current = atomic::Load(exit_function)) current();
  };
  if (pthread_key_create(&exit_key, call) == 0) atomic::Release(exit_function, function);
}

void AskForThreadExit() {
  if (atomic::Acquire(exit_function) != nullptr) pthread_setspecific(exit_key, &exit_key);
}

void CancelThreadExit() {
  if (atomic::Swap(exit_function, nullptr) != nullptr) pthread_key_delete(exit_key);
}

bool HasSteadyCounter() {
#if defined(__x86_64__)
  constexpr unsigned kInvariant = 1U << 8;
  std::array<unsigned, 4> words{};
  __get_cpuid(0x80000007, words.data(), &words[1], &words[2], &words[3]);
  // Linux takes the counter off this list when it sees it misbehave.
  const TextBuffer sources =
      ReadStart("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  return sources.empty() ? (words[3] & kInvariant) != 0
                         : sources.view().find("tsc") != std::string_view::npos;
#elif defined(__aarch64__)
  return true;
#else
  return false;
#endif
}

Machine ReadMachine() {
  Machine machine{.usable_cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN))};
  if (utsname names{}; uname(&names) == 0) {
    machine.host.Append(names.nodename);
    machine.system.Print("%s %s", names.sysname, names.release);
    machine.architecture.Append(names.machine);
  }
#if defined(__APPLE__)
  machine.program.Append(OrEmpty(getprogname()));
  std::array<char, 128> brand{};
  std::size_t size = brand.size() - 1;
  sysctlbyname("machdep.cpu.brand_string", brand.data(), &size, nullptr, 0);
  machine.processor.Append(brand.data());
#else
  const TextBuffer command = ReadStart("/proc/self/cmdline");
  machine.program.Append(After(command.c_str(), FolderOf(command.c_str()).size()));
  machine.processor = Field(ReadStart("/proc/cpuinfo"), "model name");
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0)
    machine.usable_cores = CPU_COUNT(&cores);
  machine.core_quota = ReadControlGroup().core_quota;
#endif
  return machine;
}

TextBuffer TrustedVariable(const char* name) {
  const bool is_trusted = getuid() == geteuid() && getgid() == getegid();
  return TextBuffer(OrEmpty(is_trusted ? std::getenv(name) : nullptr));
}

}  // namespace opmeter::os
