#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "core/profile/profile.h"

namespace opmeter::tensorrt {

// Whether the text has the heading or the titles of the table that `trtexec --dumpProfile` prints.
bool HasProfileTable(std::string_view text);

// One profile for each such table, with the GPU's time for a run if trtexec printed that before it.
Result<std::vector<Profile>> ReadLog(std::string_view text);

}  // namespace opmeter::tensorrt
