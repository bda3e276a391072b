#pragma once

#include <string_view>

#include "core/profile/profile.h"

namespace opmeter::tensorrt {

// A layer, with only what its name makes certain.
Operator OperatorNamed(std::string_view name);

}  // namespace opmeter::tensorrt
