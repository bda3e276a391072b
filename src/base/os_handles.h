#pragma once

#include <cstdint>

// Windows only. A handle has 32 significant bits, so the code that every system shares holds it as
// an int, as it does a descriptor.
namespace opmeter::os {

inline void* ToHandle(int number) { return reinterpret_cast<void*>(std::intptr_t{number}); }
inline int FromHandle(void* handle) {
  return static_cast<int>(reinterpret_cast<std::intptr_t>(handle));
}

}  // namespace opmeter::os
