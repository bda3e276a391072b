#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace opmeter {

// Three significant digits: "412 ns", "9.81 ms", "1.20 s".
std::string FormatTime(Nanos time);
std::string FormatNumber(double number);
std::string FormatBytes(std::uint64_t bytes);
// One decimal, and "100%" only for the whole.
std::string FormatShare(double share);
// Such as "SIGTERM".
std::string SignalName(int signal);
// "1 run", "2 runs".
std::string FormatCount(std::uint64_t count, std::string_view noun);

}  // namespace opmeter
