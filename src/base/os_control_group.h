#pragma once

#include <cstdint>
#include <string_view>

namespace opmeter::os {

// The tightest limits of this process's control group and the groups above it, in version 1 or 2.
struct ControlGroup {
  double core_quota = 0;                   // 0 for none.
  std::int64_t throttled_ns = 0;           // Under that quota so far, summed over the cores.
  std::uint64_t memory_room = UINT64_MAX;  // The memory limit, less the anonymous memory in use.
};

// `root` stands for "/", and is another folder only in tests.
ControlGroup ReadControlGroup(std::string_view root = "");

// The bytes that can be had without swapping, within this container's limit.
std::uint64_t AvailableMemory();

}  // namespace opmeter::os
