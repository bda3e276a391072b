#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tensor/tensor.h"

namespace opmeter {

struct SourcedTensor {
  Tensor tensor;
  std::string origin;  // For the report: a file's name, or what was generated.
};

struct ValueFacts {
  std::uint64_t seed = 0;
  std::optional<std::int64_t> index_limit;
  std::int64_t sequence_length = 1;
};

// The shape must fit in memory.
SourcedTensor GenerateInput(const TensorSpec& spec, const Shape& shape, const ValueFacts& facts);

}  // namespace opmeter
