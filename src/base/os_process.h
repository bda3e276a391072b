#pragma once

#include <cstdint>

#include "base/text_buffer.h"

namespace opmeter::os {

std::int64_t ProcessId();
std::uint32_t ThreadId();
// 0 where the system does not tell.
int CountThreads();

// The process's resident memory, in bytes. Both are 0 where the system does not tell.
struct Memory {
  std::uint64_t now = 0;
  std::uint64_t peak = 0;
};
Memory ReadMemory();

// Gives way to other threads for a moment.
void Pause();

void OnFork(void (*before)(), void (*in_parent)(), void (*in_child)());

// One function, called by each thread that has asked for it as that thread ends.
void SetThreadExit(void (*function)());
void AskForThreadExit();
// Before this code is unloaded.
void CancelThreadExit();

// Whether the processor's counter runs at one rate, and agrees between its cores.
bool HasSteadyCounter();

// What is not known is empty, or 0.
struct Machine {
  TextBuffer program;
  TextBuffer host;
  TextBuffer system;
  TextBuffer architecture;
  TextBuffer processor;
  int usable_cores = 0;
  double core_quota = 0;
};
Machine ReadMachine();

// Of the environment. Empty if it is not set, or the program has more rights than its caller has.
TextBuffer TrustedVariable(const char* name);
// The whole number in such a variable.
std::uint64_t TrustedNumber(const char* name, std::uint64_t otherwise);

}  // namespace opmeter::os
