#include "app/sinks/sinks.h"

#if __has_include(<sys/sdt.h>)

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "base/atomic.h"

// The kernel counts a probe's listeners in these, whose names the macros dictate.
extern "C" {
[[gnu::used, gnu::section(".probes")]] unsigned short opmeter_begin_semaphore;
[[gnu::used, gnu::section(".probes")]] unsigned short opmeter_end_semaphore;
[[gnu::used, gnu::section(".probes")]] unsigned short opmeter_finished_semaphore;
}

namespace opmeter::sinks {
namespace {

using recorder::NameOfType;

bool Listening() {
  return (atomic::Load(opmeter_begin_semaphore) | atomic::Load(opmeter_end_semaphore) |
          atomic::Load(opmeter_finished_semaphore)) != 0;
}

// NOLINTBEGIN(bugprone-sizeof-expression): the macros take the size of each argument.
void Begin(const Interval& interval) {
  STAP_PROBE3(opmeter, begin, interval.message, NameOfType(interval.type), interval.id);
}

void End(const Interval& interval) {
  STAP_PROBE3(opmeter, end, interval.message, NameOfType(interval.type), interval.id);
}

void Finished(const Interval& interval, std::uint64_t nanos) {
  STAP_PROBE3(opmeter, finished, interval.message, NameOfType(interval.type), nanos);
}
// NOLINTEND(bugprone-sizeof-expression)

}  // namespace

const Sink* OpenUsdt() {
  static constexpr Sink kSink{Listening, Begin, End, Finished};
  return &kSink;
}

}  // namespace opmeter::sinks

#else

const opmeter::sinks::Sink* opmeter::sinks::OpenUsdt() { return nullptr; }

#endif
