#pragma once

#include <map>
#include <string>

#include "core/tensor/tensor.h"

namespace opmeter {

// An integer q of a quantised tensor stands for step * (q - zero).
struct Scale {
  double step = 1;
  double zero = 0;
};

// Of a model's quantised tensors, by their names.
struct Scales {
  std::map<std::string, Scale> inputs;
  std::map<std::string, Scale> outputs;
};

// To float32, and back to the nearest integer that the type holds.
Tensor Dequantised(const Tensor& tensor, Scale scale);
Tensor Quantised(const Tensor& tensor, Scale scale, ElementType type);

// To another type of float.
Tensor Converted(const Tensor& tensor, ElementType type);

// Dequantised if it is of integers and has a scale, and otherwise as it is.
Tensor AsNumbers(const Tensor& tensor, const std::map<std::string, Scale>& scales);

}  // namespace opmeter
