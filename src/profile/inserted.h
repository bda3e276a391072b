#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace opmeter {

// ONNX Runtime's layout and copy operators. No exporter writes these, so they are known to be
// inserted without the model.
inline bool IsRuntimesOwn(std::string_view type) {
  return type == "ReorderInput" || type == "ReorderOutput" || type.starts_with("Memcpy");
}

// ONNX Runtime's providers whose Compute returns once the work is queued on a device.
inline bool OnlyQueues(std::string_view backend) {
  constexpr auto kBackends = std::to_array<std::string_view>(
      {"CANN", "CUDA", "Dml", "Js", "MIGraphX", "NvTensorRTRTX", "ROCM", "Tensorrt", "WebGpu"});
  return std::ranges::find(kBackends, backend) != kBackends.end();
}

}  // namespace opmeter
