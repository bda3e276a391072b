#pragma once

#include <string>

#include "runtimes/tensorflow/library.h"
#include "tensor/tensor.h"

// Copies between opmeter's tensors and TensorFlow's.
namespace opmeter::tensorflow {

Result<Owned<abi::Tensor>> ToValue(const Library& library, const Tensor& tensor);
Tensor FromValue(const Library& library, const abi::Tensor* value, std::string name);

}  // namespace opmeter::tensorflow
