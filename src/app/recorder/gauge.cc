#include "app/recorder/gauge.h"

#include <algorithm>
#include <array>

namespace opmeter::recorder {
namespace {

using Floats [[gnu::vector_size(16)]] = float;

// The compiler must then have the value in memory, and may assume nothing about it.
[[gnu::always_inline]] inline void Hide(Floats& value) { asm volatile("" : "+m"(value)); }

// It loads, multiplies, adds and stores vectors, as a model does. So it slows down with a model
// when another program shares the core, or the clock drops. Stored readings are compared, so this
// stays.
void DoFixedWork() {
  constexpr int kSteps = 512;
  Floats one = {1, 1, 1, 1};
  Hide(one);
  const Floats factor = one;
  std::array<Floats, 10> sums{};
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 10
    for (Floats& sum : sums) {
      sum = sum * factor + factor;
      Hide(sum);
    }
  }
}

}  // namespace

void FollowSpeed(const Recording& recording, wire::Model& model, Word run_nanos) {
  constexpr Word kPeriodNanos = 5'000'000;
  // Threads that race here only move a reading.
  const Word since = atomic::Load(model.since_gauge_ns) + run_nanos;
  atomic::Store(model.since_gauge_ns, since < kPeriodNanos ? since : 0);
  if (since < kPeriodNanos) return;
  const Word start = recording.ticker.Now();
  DoFixedWork();
  const Word nanos = recording.ticker.ToNanos(Between(start, recording.ticker.Now()));
  if (nanos == 0) return;
  atomic::RaiseTo(model.least_gauge_ns_inverted, ~nanos);
  // An interruption says nothing of the speed.
  atomic::Add(model.gauge_ns, std::min(nanos, 2 * ~atomic::Load(model.least_gauge_ns_inverted)));
  atomic::Add(model.gauge_readings, 1);
}

}  // namespace opmeter::recorder
