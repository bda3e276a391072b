#pragma once

#include <chrono>

#include "base/os.h"

namespace opmeter {

// Every time in opmeter is a whole number of nanoseconds.
using Nanos = std::chrono::nanoseconds;

// A mean of times, which keeps its fractions until it is reported.
using MeanNanos = std::chrono::duration<double, std::nano>;

// Monotonic, from an arbitrary start.
inline Nanos Now() { return Nanos(os::MonotonicNanos()); }

// Processor time that all of this process's threads have used.
inline Nanos ProcessCpuTime() { return Nanos(os::ProcessCpuNanos()); }

}  // namespace opmeter
