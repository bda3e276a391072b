#pragma once

#include <array>
#include <string_view>

namespace opmeter {

namespace telemetry {
class ModelFacts;
}

// What the in-app library needs of a runtime, besides its hook. Each runtime defines `kInApp` in
// its namespace, and may leave both fields null.
struct InApp {
  // Adds what the bytes say, if they are one of this runtime's models, even a damaged one. No
  // runtime's API gives these facts, and protobuf and flatbuffers cannot ship in apps.
  void (*read_model)(std::string_view bytes, telemetry::ModelFacts& facts) = nullptr;
  // The environment variable, and Android property, that switches the runtime's own tracing on.
  const char* trace_switch = nullptr;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPMETER_RUNTIME(id)  \
  namespace id {             \
  extern const InApp kInApp; \
  }
#include "runtimes/table.def"
#undef OPMETER_RUNTIME

inline constexpr std::array kInApps = {
#define OPMETER_RUNTIME(id) &id::kInApp,
#include "runtimes/table.def"
#undef OPMETER_RUNTIME
};
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace opmeter
