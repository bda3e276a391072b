#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace opmeter::cli {

// --model: links the profiles' operators to the nodes of the model in this file.
Status AddLinks(std::vector<Profile>& profiles, const std::string& path);

}  // namespace opmeter::cli
