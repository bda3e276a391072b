#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// Every operating-system call that the in-app code makes.
namespace opmeter::os {

std::int64_t MonotonicNanos();
std::int64_t ProcessCpuNanos();

// The text of an errno value, valid until this thread's next call.
const char* ErrorText(int number);

// Unbuffered, to stderr. A failure is ignored.
void WriteError(std::string_view text);

struct CodeLocation {
  const char* module;  // The executable or library, or "?".
  std::size_t offset;
};
CodeLocation Locate(std::uintptr_t address);

}  // namespace opmeter::os
