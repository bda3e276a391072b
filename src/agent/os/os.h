#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "core/profile/machine.h"

// With base's os_ headers, every system call that the agent makes. A port to another system
// replaces the files beside this header.
namespace opmeter::os {

// The machine.

// Such as "AMD EPYC, 2 cores, x86_64".
std::string DescribeMachine();
// A text that tells apart processors which a hypervisor gives one name, or none.
std::string ProcessorModel();
// The cores that this process may use.
int CountCores();
int CountPhysicalCores();
// Whether the machine has other cores too.
bool IsConfined();
// Whether the processor has this feature, by the name that Linux gives it, or a part of the name.
bool HasFeature(std::string_view name);

// Of all the machine's cores, since it started.
struct CoreTimes {
  Nanos all{};
  Nanos busy{};  // In any program, or kept by a hypervisor.
};
CoreTimes ReadCoreTimes();

// Other processes.

// In bytes; 0 if the process has gone.
struct MemoryUse {
  std::uint64_t anonymous = 0;  // Resident now, less mapped files.
  std::uint64_t peak = 0;       // Most ever resident.
};
MemoryUse MemoryOf(int process);
// The counters of what the system has given the process. `root` is another folder only in tests.
Conditions ReadConditions(int process, const std::filesystem::path& root = "/");
void PauseProcess(int process);
void ResumeProcess(int process);
// How a worker with this wait status ended, such as "the runtime crashed (Aborted)".
std::string DescribeEnd(int status);
// The NAME=VALUE settings under which a child also finds libraries in these folders.
std::vector<std::string> LibraryPathFor(std::vector<std::string> folders);

// This process.

// Drops the signals that are waiting, which were meant for the parent, and ignores SIGPIPE.
void ResetSignals();
// From now on SIGINT, SIGTERM and SIGHUP end the standard input, and not the process.
void EndInputOnSignals();
// The process then dies with its parent, is the first to go when memory runs out, and leaves no
// core file.
void BecomeExpendable();
void SetVariable(const char* name, const char* value);

// Oldest first.
std::vector<int> ThreadIds();
// Gives each thread a core of its own, if there are enough.
void PinThreads(const std::vector<int>& threads, std::size_t first_core);
Nanos ThreadCpuTime();

Result<void*> LoadLibrary(const std::string& path);
// Null if the library does not export the name.
void* FindSymbol(void* library, const char* name);

}  // namespace opmeter::os
