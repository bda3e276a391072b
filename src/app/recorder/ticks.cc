#include "app/recorder/ticks.h"

#include "base/os_process.h"

namespace opmeter::recorder {
namespace {

struct Reading {
  std::uint64_t ticks;
  std::int64_t nanos;
};

// The best of several, as any one may be interrupted.
Reading ReadBoth(const Ticker& ticker) {
  Reading best{};
  std::uint64_t narrowest = UINT64_MAX;
  for (int i = 0; i < 16; ++i) {
    const std::uint64_t before = ticker.Now();
    const std::int64_t nanos = os::MonotonicNanos();
    const std::uint64_t width = ticker.Now() - before;
    if (width < narrowest) best = {before + width / 2, nanos};
    narrowest = std::min(narrowest, width);
  }
  return best;
}

}  // namespace

Ticker Ticker::Choose() {
  constexpr std::int64_t kStretch = 1'000'000;
  if (!os::HasSteadyCounter()) return {};
  Ticker ticker{true};
#if defined(__aarch64__)
  std::uint64_t rate = 0;
  asm volatile("mrs %0, cntfrq_el0" : "=r"(rate));
  if (rate != 0) return {true, 1e9 / static_cast<double>(rate)};
#endif
  const Reading start = ReadBoth(ticker);
  while (os::MonotonicNanos() - start.nanos < kStretch) os::Pause();
  const Reading end = ReadBoth(ticker);
  if (end.ticks <= start.ticks) return {};
  ticker.nanos_per_tick =
      static_cast<double>(end.nanos - start.nanos) / static_cast<double>(end.ticks - start.ticks);
  return ticker;
}

}  // namespace opmeter::recorder
