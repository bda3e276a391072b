#pragma once

#include <string_view>

namespace opmeter {

// ONNX Runtime's layout and copy operators. No exporter writes these, so they are known to be
// inserted without the model.
inline bool IsRuntimesOwn(std::string_view type) {
  return type == "ReorderInput" || type == "ReorderOutput" || type.starts_with("Memcpy");
}

}  // namespace opmeter
