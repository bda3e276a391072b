#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/profile/machine.h"

// What Linux tells in /proc and /sys. `root` stands for "/", and is another folder only in tests.
// `cores` are the numbers of the cores that count.
namespace opmeter::os {

// The rest of the first line that starts with `key`, after any separator.
std::string Field(const std::filesystem::path& file, std::string_view key = "");
std::optional<std::uint64_t> Number(const std::filesystem::path& file, std::string_view key = "",
                                    int base = 10);

// Such as "Radxa ROCK 5B, 4 Cortex-A76 at 2.4 GHz + 4 Cortex-A55 at 1.8 GHz, 8 cores, aarch64".
std::string DescribeBoard(const std::filesystem::path& root, const std::vector<int>& cores,
                          std::string_view architecture);
// The cores of the fastest kind.
std::vector<int> FastestCores(const std::filesystem::path& root, const std::vector<int>& cores);
ProcessorState ReadProcessorStateIn(const std::filesystem::path& root,
                                    const std::vector<int>& cores);
Conditions ReadConditionsIn(const std::filesystem::path& root, int process);

}  // namespace opmeter::os
