#pragma once

#include <filesystem>
#include <vector>

#include "base/result.h"

namespace opmeter::onnxruntime {

// With the tokenizer.json beside the model. It runs Python's package `tokenizers`.
Result<std::vector<std::int32_t>> Tokenise(const std::filesystem::path& model,
                                           const std::string& text);

}  // namespace opmeter::onnxruntime
