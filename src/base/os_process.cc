// The part of os_process.h that is the same on every system.
#include "base/os_process.h"

#include <cstdlib>

namespace opmeter::os {

std::uint64_t TrustedNumber(const char* name, std::uint64_t otherwise) {
  const TextBuffer digits = TrustedVariable(name);
  return digits.empty() ? otherwise : std::strtoull(digits.c_str(), nullptr, 10);
}

}  // namespace opmeter::os
