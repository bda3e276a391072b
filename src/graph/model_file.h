#pragma once

#include <filesystem>

#include "base/result.h"
#include "graph/graph.h"

namespace opmeter {

// An ONNX or ORT-format model, recognised by its content. Errors name the file.
Result<Model> ReadModelFile(const std::filesystem::path& path);

// An error if a file that holds the model's weights is missing, or is a Git LFS pointer.
Status CheckExternalFiles(const Model& model, const std::filesystem::path& path);

}  // namespace opmeter
