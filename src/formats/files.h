#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace opmeter {

// The profiles in these files and folders. Samples of one graph become one profile, and companions
// join the profiles that they describe. In a folder, what is no profile is passed over with a
// warning.
// A recording keeps its bytes, which an .opm needs, only if it is `to_save`.
Result<std::vector<Profile>> ReadProfileFiles(std::span<const std::filesystem::path> paths,
                                              bool to_save = false);

}  // namespace opmeter
