// Writes ATrace's text to the kernel's trace_marker.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <ctime>

#include "app/sinks/sinks.h"
#include "base/atomic.h"

namespace opmeter::sinks {
namespace {

int marker = -1;
int tracing_on = -1;
bool was_on = false;
std::int64_t next_look = 0;

// Only a system call tells whether the kernel is tracing, so it is asked ten times a second.
bool Listening() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const std::int64_t tenths = std::int64_t{time.tv_sec} * 10 + time.tv_nsec / 100'000'000;
  if (tenths >= atomic::Load(next_look)) {
    char state = '1';
    // Where that cannot be read, the kernel drops what it does not want.
    atomic::Store(was_on, pread(tracing_on, &state, 1, 0) != 1 || state != '0');
    atomic::Store(next_look, tenths + 1);
  }
  return atomic::Load(was_on);
}

[[gnu::format(printf, 2, 3)]] void Mark(char phase, const char* format, ...) {
  std::array<char, 320> line{};
  int size = std::snprintf(line.data(), line.size(), "%c|%d", phase, getpid());
  std::va_list arguments;
  va_start(arguments, format);
  size += std::vsnprintf(line.data() + size, line.size() - size, format, arguments);
  va_end(arguments);
  // The result is ignored, because the write fails while tracing is off.
  [[maybe_unused]] const ssize_t written = write(marker, line.data(), size);
}

void Begin(const Interval& interval) {
  if (interval.nested) Mark('B', "|%s", interval.message);
  if (!interval.nested) Mark('S', "|%s|%d", interval.message, CookieOf(interval));
}

void End(const Interval& interval) {
  if (interval.nested) Mark('E', "|%s", interval.message);
  if (!interval.nested) Mark('F', "|%s|%d", interval.message, CookieOf(interval));
}

void Finished(const Interval& interval, std::uint64_t nanos) {
  Mark('B', "|%s", interval.message);
  Mark('C', "|%s|%" PRIu64, kDurationCounter, nanos);
  Mark('E', "|%s", interval.message);
}

}  // namespace

const Sink* OpenFtrace() {
  static constexpr Sink kSink{Listening, Begin, End, Finished};
  for (const char* root : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
    marker = open(TextBuffer(root).Append("/trace_marker").c_str(), O_WRONLY | O_CLOEXEC);
    if (marker < 0) continue;
    tracing_on = open(TextBuffer(root).Append("/tracing_on").c_str(), O_RDONLY | O_CLOEXEC);
    return &kSink;
  }
  return nullptr;
}

}  // namespace opmeter::sinks
