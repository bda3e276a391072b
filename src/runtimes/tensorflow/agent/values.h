#pragma once

#include <string>

#include "core/tensor/tensor.h"
#include "runtimes/tensorflow/agent/library.h"

// Copies between opmeter's tensors and TensorFlow's.
namespace opmeter::tensorflow {

Result<Owned<abi::Tensor>> ToValue(const Library& library, const Tensor& tensor);
Tensor FromValue(const Library& library, const abi::Tensor* value, std::string name);

}  // namespace opmeter::tensorflow
