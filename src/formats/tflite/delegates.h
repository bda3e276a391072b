#pragma once

#include <optional>
#include <string_view>

namespace opmeter::tflite {

inline constexpr std::string_view kXnnpack = "XNNPACK";
inline constexpr std::string_view kWebGpu = "WebGPU";
inline constexpr std::string_view kSomeDelegate = "Delegate";

// The backend. Nothing unless the type is that of a node which stands for a whole partition.
std::optional<std::string_view> DelegateOf(std::string_view type);

}  // namespace opmeter::tflite
