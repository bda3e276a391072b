#pragma once

#include "core/profile/profile.h"

namespace opmeter::openvino {

inline constexpr Traits kTraits = {.title = "OpenVINO"};

}  // namespace opmeter::openvino
