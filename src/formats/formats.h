#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "base/result.h"
#include "io/input.h"
#include "profile/profile.h"

namespace opmeter {

// The profiles in one stream, whose format is recognised by its content.
Result<std::vector<Profile>> ReadProfiles(Input& input);

// The profiles in these files. Files that each hold one run of the same graph become one profile.
Result<std::vector<Profile>> ReadProfileFiles(std::span<const std::filesystem::path> paths);

}  // namespace opmeter
