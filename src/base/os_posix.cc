#include <dlfcn.h>
#include <unistd.h>
#include <unwind.h>

#if defined(__ANDROID__)
#include <android/log.h>
#elif defined(__APPLE__)
#include <syslog.h>
#endif

#include <cstdio>
#include <cstring>
#include <ctime>

#include "base/os.h"

namespace opmeter::os {
namespace {

std::int64_t Read(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

std::int64_t MonotonicNanos() { return Read(CLOCK_MONOTONIC); }
std::int64_t UnixNanos() { return Read(CLOCK_REALTIME); }
std::int64_t ProcessCpuNanos() { return Read(CLOCK_PROCESS_CPUTIME_ID); }

const char* ErrorText(int number) { return std::strerror(number); }

void LogError(const char* line) {
#if defined(__ANDROID__)
  __android_log_write(ANDROID_LOG_FATAL, "opmeter", line);
#elif defined(__APPLE__)
  syslog(LOG_CRIT, "%s", line);
#endif
  dprintf(STDERR_FILENO, "%s\n", line);
}

std::size_t ReadStack(std::span<std::uintptr_t> addresses) {
  std::span<std::uintptr_t> room = addresses;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* context) {
        auto& rest = *static_cast<std::span<std::uintptr_t>*>(context);
        if (rest.empty() || _Unwind_GetIP(frame) == 0) return _URC_END_OF_STACK;
        rest.front() = _Unwind_GetIP(frame);
        rest = rest.subspan(1);
        return _URC_NO_REASON;
      },
      &room);
  return addresses.size() - room.size();
}

CodeLocation Locate(std::uintptr_t address) {
  Dl_info info{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
  if (dladdr(reinterpret_cast<void*>(address), &info) == 0) return {"?", address};
  return {info.dli_fname, address - reinterpret_cast<std::uintptr_t>(info.dli_fbase)};
}

}  // namespace opmeter::os
