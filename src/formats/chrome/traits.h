#pragma once

#include "core/profile/profile.h"

namespace opmeter::chrome {

inline constexpr Traits kTraits = {.title = "Chrome trace"};

}  // namespace opmeter::chrome
