#pragma once

#include <string_view>

#include "base/result.h"
#include "core/tensor/tensor.h"

namespace opmeter::onnx {

namespace stored {
class Tensor;
}

Result<Tensor> ValuesOf(const stored::Tensor& stored);

// A TensorProto file, as in ONNX's test_data_set folders.
Result<Tensor> ReadTensor(std::string_view bytes);

}  // namespace opmeter::onnx
