#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/profile/profile.h"

namespace opmeter::work {

// What only the model can say of one of ONNX Runtime's operators.
struct OnnxNode {
  std::vector<Operand> weights;  // Of a product, as the model has them.
  std::vector<std::int64_t> window;
  std::optional<std::int64_t> accuracy_level;
  // The mean length of a decoder's cache after the call. A shared buffer's shape does not tell it.
  std::optional<double> keys;
};

// Sets the work of operands that are as the runtime reported them. It leaves out the weights that
// it has packed, so this adds those of the node to the inputs.
void CountOnnx(std::string_view type, const OnnxNode& node, Operands& operands);

}  // namespace opmeter::work
