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

// ONNX Runtime's providers whose Compute returns once the work is queued on a device. TensorRT's
// own provider waits for its stream.
inline bool OnlyQueues(std::string_view backend) {
  constexpr auto kBackends = std::to_array<std::string_view>(
      {"CANN", "CUDA", "Dml", "Js", "MIGraphX", "NvTensorRTRTX", "ROCM", "WebGpu"});
  return std::ranges::find(kBackends, backend) != kBackends.end();
}

// A node of ONNX Runtime that stands for a whole part of the model, which a provider compiled. It
// is named for its provider, or its name is also its type.
inline bool IsCompiledPart(std::string_view name, std::string_view type, std::string_view backend) {
  return name.find("ExecutionProvider_") != name.npos || name.starts_with("DmlFusedNode_") ||
         (name == type && backend != "CPU" && name.find('_') != name.npos);
}

}  // namespace opmeter
