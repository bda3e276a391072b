#include "base/panic.h"

#include <unwind.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/os.h"

namespace opmeter {
namespace {

constexpr int kMaxFrames = 64;

// Symbols are hidden, so a frame is a file and an offset, which addr2line takes.
_Unwind_Reason_Code WriteFrame(_Unwind_Context* context, void* counter) {
  int& depth = *static_cast<int*>(counter);
  const std::uintptr_t address = _Unwind_GetIP(context);
  if (address == 0 || depth == kMaxFrames) return _URC_END_OF_STACK;
  const os::CodeLocation location = os::Locate(address);
  std::array<char, 512> line{};
  std::snprintf(line.data(), line.size(), "  #%d %s+0x%zx", depth++, location.module,
                location.offset);
  os::LogError(line.data());
  return _URC_NO_REASON;
}

}  // namespace

void Panic(std::string_view message, std::source_location where) {
  Panic(message, where.file_name(), where.line());
}

void Panic(std::string_view message, const char* file, unsigned line) {
  std::array<char, 2048> text{};
  std::snprintf(text.data(), text.size(), "opmeter: %s:%u: %.*s", file, line,
                static_cast<int>(message.size()), message.data());
  os::LogError(text.data());
  int depth = 0;
  _Unwind_Backtrace(WriteFrame, &depth);
  std::abort();
}

}  // namespace opmeter
