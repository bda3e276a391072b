#pragma once

#include <string>
#include <vector>

#include "runtimes/onnxruntime/agent/library.h"

// Tensors to and from the runtime's own. None of these sets a name.
namespace opmeter::onnxruntime {

Result<TensorSpec> SpecOf(const Library& library, const abi::TensorInfo* info);
// Its elements are not set.
Result<Owned<abi::Value>> NewValue(const Library& library, abi::Allocator* allocator,
                                   ElementType type, const Shape& shape);
Result<Owned<abi::Value>> ToValue(const Library& library, const Tensor& tensor);
Result<Tensor> FromValue(const Library& library, abi::Value* value);

std::vector<const char*> Pointers(const std::vector<std::string>& strings);

}  // namespace opmeter::onnxruntime
