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
// is named for its provider, or for a numbered type that was made up for it.
inline bool IsCompiledPart(std::string_view name, std::string_view type, std::string_view backend) {
  const std::size_t number = type.find_last_not_of("0123456789");
  const bool is_numbered = number != type.npos && type[number] == '_';
  return name.find("ExecutionProvider_") != name.npos || name.starts_with("DmlFusedNode_") ||
         (is_numbered && backend != "CPU" && name.find(type) != name.npos);
}

}  // namespace opmeter
