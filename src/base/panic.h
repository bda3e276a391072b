#pragma once

#include <source_location>
#include <string_view>

namespace opmeter {

// Writes the message, its place and a stack trace to the platform's log, and aborts.
[[noreturn]] void Panic(std::string_view message,
                        std::source_location where = std::source_location::current());
[[noreturn]] void Panic(std::string_view message, const char* file, unsigned line);

}  // namespace opmeter

// For what only a fault in opmeter can make false. It is checked in every build.
#define OPMETER_INVARIANT(condition) \
  ((condition) ? void(0) : ::opmeter::Panic("broken invariant: " #condition))
