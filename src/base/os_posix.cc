#include <dlfcn.h>
#include <unistd.h>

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
std::int64_t ProcessCpuNanos() { return Read(CLOCK_PROCESS_CPUTIME_ID); }

const char* ErrorText(int number) { return std::strerror(number); }

void WriteError(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
    if (written <= 0) return;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
}

CodeLocation Locate(std::uintptr_t address) {
  Dl_info info{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
  if (dladdr(reinterpret_cast<void*>(address), &info) == 0) return {"?", address};
  return {info.dli_fname, address - reinterpret_cast<std::uintptr_t>(info.dli_fbase)};
}

}  // namespace opmeter::os
