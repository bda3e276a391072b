#include "base/panic.h"

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/os.h"

namespace opmeter {

void Panic(std::string_view message, std::source_location where) {
  Panic(message, where.file_name(), where.line());
}

void Panic(std::string_view message, const char* file, unsigned line) {
  std::array<char, 2048> text{};
  std::snprintf(text.data(), text.size(), "opmeter: %s:%u: %.*s", file, line,
                static_cast<int>(message.size()), message.data());
  os::LogError(text.data());
  std::array<std::uintptr_t, 64> frames{};
  const std::size_t count = os::ReadStack(frames);
  for (std::size_t depth = 0; depth < count; ++depth) {
    // Symbols are hidden, so a frame is a file and an offset, which addr2line takes.
    const os::CodeLocation location = os::Locate(frames[depth]);
    std::snprintf(text.data(), text.size(), "  #%zu %s+0x%zx", depth, location.module,
                  location.offset);
    os::LogError(text.data());
  }
  std::abort();
}

}  // namespace opmeter
