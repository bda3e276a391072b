#pragma once

#include <array>
#include <cstdint>

#include "app/hooks/fixed_text.h"
#include "app/telemetry/session.h"
#include "runtimes/onnxruntime/app/api.h"

// The operators of sampled runs, through the plugin.
namespace opmeter::hooks::ort {

// The runtime names an operator only when it ends. Where a graph has no branch or loop, one run
// gives the order of all, and then a tracer or a crash can name each from its start.
struct Order {
  enum State : std::uint8_t { kUnknown, kLearning, kKnown, kVaries };

  std::uint8_t state = kUnknown;
  std::uint16_t generation = 0;
  std::array<std::uint32_t, 4096> rows{};  // 0 for an event that is no operator.
};

// The start of the hook's state, which a run's context points to.
struct SampledHook : telemetry::Hook {
  Api api;
  Order order;
};

// Adds the plugin's provider to the options. The error says why it cannot.
Status AttachPlugin(const Api& api, abi::Env* env, abi::Options* options, const char* path);

// The value of the plugin's entry in a session's options.
TextBuffer AddressOfProvider();

// For run options: the runtime fails to open this, and so writes no file.
#if defined(_WIN32)
inline constexpr abi::Path kNoFile = L"<opmeter>";  // No file's name may hold these brackets.
#else
inline constexpr abi::Path kNoFile = "/dev/null/opmeter";
#endif

OperatorName NameNode(std::string_view event, std::string_view type, std::string_view provider_name,
                      std::uint64_t index);

}  // namespace opmeter::hooks::ort
