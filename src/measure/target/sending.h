#pragma once

#include <filesystem>
#include <memory>

#include "measure/target/target.h"

// Each function here sends a model only if the agent does not have it.
namespace opmeter {

struct SentModel {
  agent::Stored stored;
  std::shared_ptr<const void> use;  // See Target::UseModel.
};

Result<SentModel> SendModel(Target& target, std::string_view bytes);
// `parts` are the model's other files and folders, relative to its own folder.
Result<SentModel> SendModel(Target& target, const std::filesystem::path& path,
                            const std::vector<std::string>& parts);

}  // namespace opmeter
