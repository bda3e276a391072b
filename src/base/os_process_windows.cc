#define NOMINMAX 1
#include <windows.h>
// These need windows.h before them.
#include <cpuid.h>
#include <psapi.h>
#include <tlhelp32.h>

#include <array>
#include <bit>

#include "base/allocate.h"
#include "base/atomic.h"
#include "base/os_files.h"
#include "base/os_path.h"
#include "base/os_process.h"

namespace opmeter::os {
namespace {

DWORD exit_key = FLS_OUT_OF_INDEXES;
void (*exit_function)() = nullptr;

void* MarkOfThisThread() { return ULongToPtr(GetCurrentThreadId()); }

// Windows also calls this for a fiber that another thread deletes.
void WINAPI AtThreadExit(void* mark) {
  const auto current = atomic::Load(exit_function);
  if (current != nullptr && mark == MarkOfThisThread()) current();
}

std::array<unsigned, 4> AskProcessor(unsigned leaf) {
  std::array<unsigned, 4> words{};
  __get_cpuid(leaf, words.data(), &words[1], &words[2], &words[3]);
  return words;
}

TextBuffer ProcessorBrand() {
  const std::array<std::array<unsigned, 4>, 4> words = {
      AskProcessor(0x80000002), AskProcessor(0x80000003), AskProcessor(0x80000004)};
  std::string_view brand = reinterpret_cast<const char*>(words.data());
  brand = After(brand, brand.find_first_not_of(' '));
  return TextBuffer(FirstOf(brand, brand.find_last_not_of(' ') + 1));
}

template <typename Signature>
Signature* InNtdll(const char* name) {
  return reinterpret_cast<Signature*>(
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"ntdll.dll"), name)));
}

TextBuffer SystemName() {
  TextBuffer name("Windows");
  // GetVersionEx gives the version that the app's manifest asks for, not the real one.
  const auto read = InNtdll<LONG WINAPI(OSVERSIONINFOW*)>("RtlGetVersion");
  if (OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof version};
      read != nullptr && read(&version) == 0)
    name.Print(" %lu.%lu.%lu", version.dwMajorVersion, version.dwMinorVersion,
               version.dwBuildNumber);
  if (const auto wine = InNtdll<const char*()>("wine_get_version"))
    name.Print(" (Wine %s)", wine());
  return name;
}

int UsableCores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  // A mask covers one group of at most 64 cores, and a process that is not confined may use all.
  return own != all ? std::popcount(own)
                    : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

}  // namespace

std::int64_t ProcessId() { return GetCurrentProcessId(); }

std::uint32_t ThreadId() { return GetCurrentThreadId(); }

int CountThreads() {
  const HANDLE processes = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
  PROCESSENTRY32W process{.dwSize = sizeof process};
  bool found = Process32FirstW(processes, &process);
  while (found && process.th32ProcessID != GetCurrentProcessId())
    found = Process32NextW(processes, &process);
  Close(FileOf(processes));
  return found ? static_cast<int>(process.cntThreads) : 0;
}

Memory ReadMemory() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return {counters.WorkingSetSize, counters.PeakWorkingSetSize};
}

// The shortest sleep is a tick of the scheduler, which is usually 15.6 ms.
void Pause() { SwitchToThread(); }

// Windows has no fork.
void OnFork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

void SetThreadExit(void (*function)()) {
  exit_key = FlsAlloc(AtThreadExit);
  if (exit_key != FLS_OUT_OF_INDEXES) atomic::Release(exit_function, function);
}

void AskForThreadExit() {
  if (atomic::Acquire(exit_function) != nullptr) FlsSetValue(exit_key, MarkOfThisThread());
}

void CancelThreadExit() {
  if (atomic::Swap(exit_function, nullptr) != nullptr) FlsFree(exit_key);
}

bool HasSteadyCounter() {
  constexpr unsigned kInvariant = 1U << 8;
  return (AskProcessor(0x80000007)[3] & kInvariant) != 0;
}

Machine ReadMachine() {
  Machine machine{.system = SystemName(),
                  .architecture = TextBuffer("x86_64"),
                  .processor = ProcessorBrand(),
                  .usable_cores = UsableCores()};
  std::array<wchar_t, 1024> wide{};
  if (DWORD size = wide.size(); GetComputerNameExW(ComputerNameDnsHostname, wide.data(), &size))
    machine.host = FromNative(wide.data());
  if (GetModuleFileNameW(nullptr, wide.data(), wide.size()) != 0) {
    const TextBuffer path = FromNative(wide.data());
    machine.program.Append(After(path.view(), FolderOf(path.view()).size()));
  }
  return machine;
}

// getenv gives text in the app's code page, from a copy that SetEnvironmentVariable does not
// change.
TextBuffer TrustedVariable(const char* name) {
  const NativePath wide_name(name);
  const DWORD size = GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0);
  const Allocated<wchar_t> value(static_cast<wchar_t*>(std::calloc(size + 1, sizeof(wchar_t))));
  if (value != nullptr) GetEnvironmentVariableW(wide_name.c_str(), value.get(), size);
  return FromNative(value.get());
}

}  // namespace opmeter::os
