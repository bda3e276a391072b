#pragma once

#include <string_view>

#include "base/result.h"
#include "core/profile/profile.h"

namespace opmeter::tensorrt {

// What `trtexec --exportLayerInfo` writes, as a companion that has operators and no times.
Result<Profile> ReadLayerInfo(std::string_view text);

}  // namespace opmeter::tensorrt
