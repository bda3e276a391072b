#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "measure/inputs/inputs.h"
#include "measure/inputs/values.h"

namespace opmeter {

// The folder's files of tensors and its folders, in order of name. ONNX's test data names its
// tensors input_N.pb, and other .pb files are left out.
Result<std::vector<std::filesystem::path>> ListSamples(const std::filesystem::path& folder);

// The tensors in these .npy, .npz and ONNX .pb files, by input name, each of its input's type.
// Numbers are converted, with a warning, unless that would change an integer's value.
Result<std::map<std::string, SourcedTensor>> ReadInputFiles(const std::vector<InputFile>& files,
                                                            const std::vector<TensorSpec>& specs,
                                                            std::uint64_t max_bytes,
                                                            std::vector<Warning>& warnings);

}  // namespace opmeter
