#pragma once

#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace opmeter::tensorrt {

// What `trtexec --exportProfile` writes. Text around its records is passed over.
Result<Profile> ReadLayerTimes(std::string_view text);

}  // namespace opmeter::tensorrt
