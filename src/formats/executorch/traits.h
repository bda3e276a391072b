#pragma once

#include <array>

#include "core/profile/profile.h"

namespace opmeter::executorch {

inline constexpr std::array kFamilies = {kMaxAlongAnAxis, kSelectsAnIndex};

inline constexpr Traits kTraits = {.title = "ExecuTorch", .families = kFamilies};

}  // namespace opmeter::executorch
