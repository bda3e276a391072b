#pragma once

#include <filesystem>

#include "base/result.h"
#include "graph/graph.h"

namespace opmeter {

// A model of any ModelFormat, recognised by its content. A folder stands for its saved_model.pb.
// Errors name the file.
Result<Model> ReadModelFile(const std::filesystem::path& path);

// An error if a file that holds the model's weights is missing, or is a Git LFS pointer.
Status CheckExternalFiles(const Model& model, const std::filesystem::path& path);

}  // namespace opmeter
