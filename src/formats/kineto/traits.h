#pragma once

#include <array>

#include "core/profile/profile.h"

namespace opmeter::kineto {

inline constexpr std::array kFamilies = {kMaxAlongAnAxis, kSelectsAnIndex, kTalksToOtherDevices};

inline constexpr Traits kTraits = {.title = "PyTorch", .families = kFamilies};

}  // namespace opmeter::kineto
