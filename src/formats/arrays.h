#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "base/result.h"
#include "core/tensor/tensor.h"

namespace opmeter {

// The arrays in a .npy or .npz file, or the one in a .pb file of ONNX's test data.
Result<std::vector<Tensor>> ReadArrays(const std::filesystem::path& path, std::uint64_t max_bytes);

}  // namespace opmeter
