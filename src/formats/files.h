#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "base/result.h"
#include "core/profile/profile.h"

namespace opmeter {

// Adds the path if it is a file, or else the files at any depth below it. It leaves out kept
// inputs, and what is hidden, as the drafts of recordings are. After an error, `files` has all that
// was found.
Status ListProfileFiles(const std::filesystem::path& path,
                        std::vector<std::filesystem::path>& files);

// The profiles in these files and folders. Samples of one graph become one profile, and companions
// join the profiles that they describe. In a folder, what is no profile is passed over with a
// warning.
// A recording keeps its bytes, which an .opm needs, only if it is `to_save`.
Result<std::vector<Profile>> ReadProfileFiles(std::span<const std::filesystem::path> paths,
                                              bool to_save = false);

}  // namespace opmeter
