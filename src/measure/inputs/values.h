#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "core/tensor/tensor.h"

namespace opmeter {

// An input with more elements than this is better given as a file than with --value.
inline constexpr std::uint64_t kMostTypedValues = 8;

struct SourcedTensor {
  Tensor tensor;
  std::string origin;  // For the report: a file's name, or what was generated.
  bool is_random = false;
};

struct ValueFacts {
  std::uint64_t seed = 0;
  std::optional<std::int64_t> index_limit;
  std::int64_t sequence_length = 1;
  bool has_past = false;  // A cache input is not empty.
  Shape image;            // The shape of an image input, if there is one.
  bool decides_work = false;
  bool zero_ids = false;
};

// The shape must fit in memory.
SourcedTensor GenerateInput(const TensorSpec& spec, const Shape& shape, const ValueFacts& facts);

// The values of --value. One value fills the shape, and any other number must match it.
Result<SourcedTensor> ParseInput(const TensorSpec& spec, const Shape& shape, std::string_view text);
// How many values that text holds.
std::int64_t CountValues(const TensorSpec& spec, std::string_view text);
// As --value takes them.
std::string FormatValues(const Tensor& tensor);

}  // namespace opmeter
