#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace opmeter {

// Such as "AMD EPYC, 2 cores, x86_64".
std::string DescribeMachine();

int CountCores();
// The physical cores that this process may use, if it is kept from some of the machine's.
std::optional<int> CountConfinedCores();

// Whether the processor multiplies and adds 8-bit integers in one instruction.
bool HasInt8DotProducts();

// Bytes that can be had without swapping, within this container's limit.
std::uint64_t AvailableMemory();

// Of a live process, in bytes; 0 if it has gone.
struct MemoryUse {
  std::uint64_t anonymous = 0;  // Resident now, less mapped files.
  std::uint64_t peak = 0;       // Most ever resident.
};
MemoryUse MemoryOf(pid_t process);

}  // namespace opmeter
