#define NOMINMAX 1
#include <windows.h>

#include "base/os_control_group.h"

namespace opmeter::os {

ControlGroup ReadControlGroup(std::string_view /*root*/) { return {}; }

std::uint64_t AvailableMemory() {
  MEMORYSTATUSEX memory{.dwLength = sizeof memory};
  return GlobalMemoryStatusEx(&memory) ? memory.ullAvailPhys : UINT64_MAX;
}

}  // namespace opmeter::os
