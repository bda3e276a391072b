#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "runtimes/onnxruntime/info.h"

// With graph capture, a provider records the device's work in one run and replays it in later ones.
// A replay calls no operator, and reads and writes the buffers of the run that was captured.
namespace opmeter::onnxruntime {

// Whether this backend option or session config entry switches graph capture on.
inline bool CapturesGraph(const KeyValues::value_type& option) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"enable_cuda_graph", "trt_cuda_graph_enable", "enable_hip_graph", "enableGraphCapture"});
  constexpr auto kOff = std::to_array<std::string_view>({"0", "false", "False"});
  const std::string_view key = std::string_view(option.first).substr(option.first.rfind('.') + 1);
  return std::ranges::count(kKeys, key) > 0 && std::ranges::count(kOff, option.second) == 0;
}

inline constexpr std::array kMayAskForCapture = {&kBackendOption, &kSessionConfig};

inline bool AsksForCapture(const Options& options) {
  return std::ranges::any_of(kMayAskForCapture, [&](const Option* option) {
    return std::ranges::any_of(options.Pairs(*option), CapturesGraph);
  });
}

}  // namespace opmeter::onnxruntime
