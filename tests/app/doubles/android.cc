// Stands for libandroid.so, and for the C library's properties.
#include <cstdint>

#include "calls.h"

doubles::System& doubles::TheSystem() {
  static System system;
  return system;
}

namespace {

void Note(const std::string& call) { doubles::TheSystem().calls.push_back(call); }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are Android's.
extern "C" {
bool ATrace_isEnabled() { return doubles::TheSystem().is_tracing; }
void ATrace_beginSection(const char* name) { Note(std::string("begin ") + name); }
void ATrace_endSection() { Note("end"); }
void ATrace_beginAsyncSection(const char* name, std::int32_t cookie) {
  Note("start " + std::to_string(cookie) + " " + name);
}
void ATrace_endAsyncSection(const char* name, std::int32_t cookie) {
  Note("finish " + std::to_string(cookie) + " " + name);
}
void ATrace_setCounter(const char* name, std::int64_t value) {
  Note(name + (" = " + std::to_string(value)));
}

int __system_property_get(const char* name, char* value) {
  const std::string text =
      name == std::string("debug.tflite.trace") ? doubles::TheSystem().trace_property : "";
  value[text.copy(value, text.size())] = '\0';
  return static_cast<int>(text.size());
}
}
// NOLINTEND(readability-identifier-naming)
