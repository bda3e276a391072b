#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "core/profile/machine.h"

// With base's os_ headers, every system call that the agent makes. The files beside this header
// are named for their systems.
namespace opmeter::os {

// The machine.

// Such as "AMD EPYC, 2 cores, x86_64".
std::string DescribeMachine();
ProcessorState ReadProcessorState();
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

// Other processes, by the number that Spawn gave.

// In bytes; 0 if the process has gone.
struct MemoryUse {
  std::uint64_t anonymous = 0;  // Resident now, less mapped files.
  std::uint64_t peak = 0;       // Most ever resident.
};
MemoryUse MemoryOf(int process);
// The counters of what the system has given the process.
Conditions ReadConditions(int process);
void PauseProcess(int process);
void ResumeProcess(int process);
// How a worker with this wait status ended, such as "the runtime crashed (Aborted)".
std::string DescribeEnd(int status);
// The NAME=VALUE settings under which a child also finds libraries in these folders.
std::vector<std::string> LibraryPathFor(std::vector<std::string> folders);

// This process.

// The first call of the agent, and of a worker.
void SetUpProcess();
// The agent's standard input and output, as streams that can be waited on. From now on a signal to
// stop, such as Ctrl-C, ends that input, and not the process.
std::array<int, 2> OpenStreamsToDesk();
// A worker's standard input, where a runtime cannot read it.
int TakeStandardInput();
// The process then dies with its parent, is the first to go when memory runs out, and leaves no
// core file.
void BecomeExpendable();
void SetVariable(const char* name, const char* value);

// In bytes. The first three are resident now.
struct OwnMemory {
  std::uint64_t anonymous = 0;
  std::uint64_t code = 0;         // Of the program and its libraries.
  std::uint64_t mapped_data = 0;  // Of all other files, but not of devices.
  std::uint64_t peak = 0;
  std::uint64_t heap_in_use = 0;  // By the C library's count.

  std::uint64_t resident() const { return anonymous + code + mapped_data; }
};
#if defined(__linux__)
Result<OwnMemory> ReadOwnMemory();
// Gives the system the memory that the C library holds for later.
void ReturnFreeHeap();
// As MALLOC_MMAP_THRESHOLD_=131072 does.
void ReturnLargeBlocksAtOnce();
void ForgetPeakMemory();
// Gives the system the whole pages among these bytes, whose values are lost. The C library would
// keep an input's pages when it is freed, and they would count in the model's memory.
void DiscardPages(std::span<char> bytes);
#else
inline Result<OwnMemory> ReadOwnMemory() {
  return Unsupported("a memory breakdown is available only on Linux");
}
inline void ReturnFreeHeap() {}
inline void ReturnLargeBlocksAtOnce() {}
inline void ForgetPeakMemory() {}
inline void DiscardPages(std::span<char> /*bytes*/) {}
#endif

// Oldest first.
std::vector<int> ThreadIds();
// Gives each thread a core of its own, if there are enough, and of the fastest kind if it can.
void PinThreads(const std::vector<int>& threads, std::size_t first_core);
Nanos ThreadCpuTime();

// This system's name for a library that Linux calls libNAME.so, with or without a version.
std::string LibraryFileName(std::string_view on_linux);
Result<void*> OpenLibrary(const std::string& path);
// Null if the library does not export the name.
void* FindSymbol(void* library, const char* name);

#if defined(_WIN32)
inline constexpr char kPathSeparator = ';';
inline constexpr std::string_view kProgramEnding = ".exe";
inline constexpr std::string_view kPython = "python";
inline constexpr Nanos kCpuTimeStep{15'625'000};
#else
inline constexpr char kPathSeparator = ':';
inline constexpr std::string_view kProgramEnding;
inline constexpr std::string_view kPython = "python3";
inline constexpr Nanos kCpuTimeStep{1};
#endif

}  // namespace opmeter::os
