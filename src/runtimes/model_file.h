#pragma once

#include <filesystem>

#include "base/result.h"
#include "core/graph/graph.h"

namespace opmeter {

// For a folder that an exporter wrote, the model's file in it. Any other path stays as it is.
std::filesystem::path ModelFileOf(const std::filesystem::path& path);

// A model of any runtime, recognised by its content. A folder stands for the graph that it holds.
// Errors name the file.
Result<Model> ReadModelFile(const std::filesystem::path& path);

// Whether its extension, or a folder's content, is that of some runtime's models.
bool IsNamedAsModel(const std::filesystem::path& path);

// An error if a file that holds the model's weights is missing, or is a Git LFS pointer.
Status CheckExternalFiles(const Model& model, const std::filesystem::path& path);

}  // namespace opmeter
