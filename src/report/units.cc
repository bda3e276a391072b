#include "report/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <initializer_list>

namespace opmeter {
namespace {

// Each unit is a thousand of the one before, and the first is never divided.
std::string Scaled(double number, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; number >= 999.5 && unit + 1 != units.end(); ++unit) number /= 1000;
  return fmt::format(
      "{} {}", unit == units.begin() ? fmt::format("{:.0f}", number) : FormatNumber(number), *unit);
}

}  // namespace

std::string FormatNumber(double number) {
  if (number >= 99.95) return fmt::format("{:.0f}", number);
  return fmt::format("{:#.3g}", number);
}

std::string FormatTime(Nanos time) {
  return Scaled(static_cast<double>(time.count()), {"ns", "µs", "ms", "s"});
}

std::string FormatBytes(std::uint64_t bytes) {
  return Scaled(static_cast<double>(bytes), {"B", "kB", "MB", "GB"});
}

std::string FormatShare(double share) {
  constexpr double kRoundingError = 1e-9;
  if (share > 1 - kRoundingError) return "100%";
  return fmt::format("{:.1f}%", std::min(100 * share, 99.9));
}

std::string SignalName(int signal) {
  const char* const name = sigabbrev_np(signal);
  return name == nullptr ? fmt::format("signal {}", signal) : fmt::format("SIG{}", name);
}

std::string FormatCount(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace opmeter
