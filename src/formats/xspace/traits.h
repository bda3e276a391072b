#pragma once

#include <array>

#include "core/profile/profile.h"

namespace opmeter::xspace {

// An XSpace holds both TensorFlow's types and XLA's, and only XLA's are in lower case.
inline constexpr std::array kFamilies = {
    OwnFamily{kMaxAlongAnAxis.types, kMaxAlongAnAxis.family, true}, kTalksToOtherDevices};

inline constexpr Traits kTraits = {.title = "XSpace", .families = kFamilies};

}  // namespace opmeter::xspace
