#pragma once

#include "app/recorder/tracing.h"

namespace opmeter::sinks {

using recorder::Interval;
using recorder::Sink;

// The sinks that the build, OPMETER_TRACE or debug.tflite.trace ask for, and that the system has.
recorder::Sinks Choose();

// Each is null where the system lacks it, and is built only for its platform.
const Sink* OpenSignposts();
const Sink* OpenAtrace();
const Sink* OpenFtrace();
const Sink* OpenUsdt();

// Whether this system property of Android is "1".
bool IsPropertySet(const char* name);

// The counter that carries the length of an interval which is known only when it is over.
inline constexpr const char* kDurationCounter = "opmeter duration ns";

// ATrace and ftrace take 31 bits. These are the slot, and the low bits of its count.
inline std::int32_t CookieOf(const Interval& interval) {
  return static_cast<std::int32_t>(interval.id & 0x7fffffff);
}

}  // namespace opmeter::sinks
