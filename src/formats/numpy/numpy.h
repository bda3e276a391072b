#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "core/tensor/tensor.h"

// NumPy's array files. Nothing is ever unpickled.
namespace opmeter::numpy {

// Any byte order and memory order. The tensor has no name.
Result<Tensor> ReadNpy(std::string_view bytes);

bool IsNpz(std::string_view bytes);
// Each tensor is named by its key. More than `max_bytes` of arrays is refused before unpacking.
Result<std::vector<Tensor>> ReadNpz(std::string_view bytes, std::uint64_t max_bytes);

// The bytes of an archive whose keys are the tensors' names, each once. NumPy has no bfloat16, so
// that becomes float32. Strings become str, or bytes where one of a tensor's is not UTF-8.
Result<std::string> WriteNpz(const std::vector<Tensor>& tensors);

}  // namespace opmeter::numpy
