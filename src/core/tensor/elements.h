#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor/tensor.h"

// Single elements of a tensor of numbers or bools, whatever its type.
namespace opmeter {

double GetElement(const Tensor& tensor, std::size_t position);

// A value that an integer type cannot hold becomes 0.
void SetElement(Tensor& tensor, std::size_t position, double value);

// False if an integer or a bool would not keep the value.
bool SetExactly(Tensor& tensor, std::size_t position, double value);

// The largest value of an integer type, as far as 64 signed bits go.
std::int64_t LargestInteger(ElementType type);

}  // namespace opmeter
