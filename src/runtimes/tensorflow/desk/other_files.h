#pragma once

#include <filesystem>
#include <string_view>

#include "base/status.h"

// What Keras and TensorFlow save that their C API cannot run. Each error has the remedy.
namespace opmeter::tensorflow {

Status RefuseByPath(const std::filesystem::path& path);
Status RefuseByContent(std::string_view bytes);

// An error if the files that hold a SavedModel's variables are not in its folder.
Status CheckVariableFiles(const std::filesystem::path& folder);

}  // namespace opmeter::tensorflow
