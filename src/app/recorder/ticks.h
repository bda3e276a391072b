#pragma once

#include <algorithm>
#include <cstdint>

#include "base/os.h"

namespace opmeter::recorder {

inline std::uint64_t ReadCounter() {
  std::uint64_t ticks = 0;
#if defined(__x86_64__)
  ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
  return ticks;
}

// A thread that has moved to another core may read an earlier time.
inline std::uint64_t Between(std::uint64_t start, std::uint64_t end) {
  return end > start ? end - start : 0;
}

// The processor's counter where that is steady, and otherwise the system's monotonic clock.
struct Ticker {
  bool uses_counter = false;
  double nanos_per_tick = 1;

  // It takes a millisecond where the counter's rate must be measured.
  static Ticker Choose();

  std::uint64_t Now() const { return uses_counter ? ReadCounter() : os::MonotonicNanos(); }

  std::uint64_t ToNanos(std::uint64_t ticks) const {
    return Whole(static_cast<double>(ticks) * nanos_per_tick);
  }
  std::uint64_t ToTicks(std::uint64_t nanos) const {
    return Whole(static_cast<double>(nanos) / nanos_per_tick);
  }

 private:
  static std::uint64_t Whole(double number) {
    return static_cast<std::uint64_t>(std::min(number + 0.5, 1e18));
  }
};

}  // namespace opmeter::recorder
