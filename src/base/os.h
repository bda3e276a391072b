#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// With the other os_ headers, every operating-system call that the in-app code makes.
namespace opmeter::os {

std::int64_t MonotonicNanos();
std::int64_t UnixNanos();
std::int64_t ProcessCpuNanos();

// The text of an errno value, valid until this thread's next call.
const char* ErrorText(int number);

// One line, unbuffered, to stderr and to the system's log where apps have no stderr.
void LogError(const char* line);

// Fills in this thread's return addresses, innermost first, and gives how many there was room for.
std::size_t ReadStack(std::span<std::uintptr_t> addresses);

struct CodeLocation {
  const char* module;  // The executable or library, or "?". It lasts until this thread's next call.
  std::size_t offset;
};
CodeLocation Locate(std::uintptr_t address);

}  // namespace opmeter::os
