#include <windows.h>

// These need <windows.h> first.
#include <fmt/format.h>
#include <psapi.h>
#include <tlhelp32.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "agent/os/os.h"
#include "base/os_children.h"
#include "base/os_path.h"

// ntdll exports these two, and no header declares them.
extern "C" LONG NTAPI NtSuspendProcess(HANDLE process);
extern "C" LONG NTAPI NtResumeProcess(HANDLE process);

namespace opmeter::os {
namespace {

// The end of the pipe that the agent reads the desk from.
std::atomic<int> desk_input = kNoFile;

// If the console is closing, Windows ends the process as soon as this function returns.
BOOL WINAPI EndDeskInput(DWORD /*event*/) {
  constexpr DWORD kTimeToCleanUp = 4000;
  DisconnectNamedPipe(HandleOf(desk_input));
  Sleep(kTimeToCleanUp);
  return TRUE;
}

// When the last handle to the job closes, which is when the agent ends, its workers are killed.
void TieChildrenToThisProcess() {
  const HANDLE job = CreateJobObjectW(nullptr, nullptr);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(job, GetCurrentProcess());
}

}  // namespace

MemoryUse MemoryOf(int process) {
  PROCESS_MEMORY_COUNTERS use{};
  K32GetProcessMemoryInfo(HandleOf(process), &use, sizeof use);
  // Committed memory need not be resident, and resident memory may be a mapped file's.
  return {std::min(use.PagefileUsage, use.WorkingSetSize), use.PeakWorkingSetSize};
}

void PauseProcess(int process) { NtSuspendProcess(HandleOf(process)); }
void ResumeProcess(int process) { NtResumeProcess(HandleOf(process)); }

std::string DescribeEnd(int status) {
  // The code of an exception has its top bit set.
  return status >= 0
             ? fmt::format("the runtime ended its process with status {}", status)
             : fmt::format("the runtime crashed (exception {:#x})", static_cast<DWORD>(status));
}

std::vector<std::string> LibraryPathFor(std::vector<std::string> folders) {
  if (folders.empty()) return {};
  // The user's own folders come first.
  if (const char* own = std::getenv("PATH")) folders.insert(folders.begin(), own);
  return {fmt::format("PATH={}", fmt::join(folders, ";"))};
}

void SetUpProcess() {
  // A dialogue about a crash or a missing library would wait for ever.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  // A worker's last words must not wait in a buffer.
  std::setvbuf(stderr, nullptr, _IONBF, 0);
}

// Whatever the standard input is, a thread copies it to a pipe that can be waited on.
std::array<int, 2> OpenStreamsToDesk() {
  TieChildrenToThisProcess();
  Result<std::array<Descriptor, 2>> made = MakePipe();
  if (!made.ok()) throw std::runtime_error(std::string(made.status().message()));
  static auto* const reading = new Descriptor(std::move((*made)[0]));
  desk_input = reading->get();
  SetConsoleCtrlHandler(EndDeskInput, TRUE);
  for (const DWORD stream : {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE})
    SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0);
  std::thread([writing = std::move((*made)[1])] {
    std::vector<char> block(65536);
    for (std::size_t size = 0;
         (size = ReadSome(FileOf(GetStdHandle(STD_INPUT_HANDLE)), block)) > 0;) {
      if (WriteSome(writing.get(), std::span(block).first(size)) != size) return;
    }
  }).detach();
  return {desk_input, FileOf(GetStdHandle(STD_OUTPUT_HANDLE))};
}

int TakeStandardInput() {
  HANDLE copy = INVALID_HANDLE_VALUE;
  DuplicateHandle(GetCurrentProcess(), GetStdHandle(STD_INPUT_HANDLE), GetCurrentProcess(), &copy,
                  0, FALSE, DUPLICATE_SAME_ACCESS);
  std::freopen("NUL", "r", stdin);
  return FileOf(copy);
}

// The agent's job ends a worker. Windows has no order in which processes go when memory runs out.
// It does slow a process that has no window, as one that nobody waits for, unless it is told not
// to.
void BecomeExpendable() {
  PROCESS_POWER_THROTTLING_STATE never{.Version = PROCESS_POWER_THROTTLING_CURRENT_VERSION,
                                       .ControlMask = PROCESS_POWER_THROTTLING_EXECUTION_SPEED};
  SetProcessInformation(GetCurrentProcess(), ProcessPowerThrottling, &never, sizeof never);
}

void SetVariable(const char* name, const char* value) { _putenv_s(name, value); }

std::vector<int> ThreadIds() {
  const Descriptor snapshot(FileOf(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0)));
  std::vector<int> ids;
  THREADENTRY32 entry{.dwSize = sizeof entry};
  for (BOOL found = Thread32First(HandleOf(snapshot.get()), &entry); found;
       found = Thread32Next(HandleOf(snapshot.get()), &entry)) {
    if (entry.th32OwnerProcessID == GetCurrentProcessId())
      ids.push_back(static_cast<int>(entry.th32ThreadID));
  }
  return ids;
}

std::string LibraryFileName(std::string_view on_linux) {
  on_linux.remove_prefix(std::string_view("lib").size());
  return fmt::format("{}.dll", on_linux.substr(0, on_linux.find('.')));
}

Result<void*> OpenLibrary(const std::string& path) {
  // The flag has the library's own dependencies looked for beside it, and needs backslashes.
  const HMODULE library = LoadLibraryExW(std::filesystem::path(path).make_preferred().c_str(),
                                         nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (library != nullptr) return static_cast<void*>(library);
  const bool lacks_dependency = GetLastError() == ERROR_MOD_NOT_FOUND;
  return BadInput(fmt::format(
      "{}{}", LastError(path).message(),
      lacks_dependency ? "; install Microsoft's Visual C++ Redistributable, which it needs" : ""));
}

void* FindSymbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

}  // namespace opmeter::os
