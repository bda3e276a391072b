#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "core/profile/profile.h"

// Linking profiles that were read from files to their models' nodes, by the operators' names.
namespace opmeter {

// For --model. Of a recording, only the model with that file's hash is linked.
Status LinkToModel(std::vector<Profile>& profiles, const std::string& path);

// Links each recorded model whose file is still at the recorded path, with the recorded hash. It
// leaves every other profile as it is.
void LinkRecordedModels(std::span<Profile> profiles);

}  // namespace opmeter
