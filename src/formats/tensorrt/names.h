#pragma once

#include <string_view>

#include "profile/profile.h"

namespace opmeter::tensorrt {

// A layer, with only what its name makes certain.
Operator OperatorNamed(std::string_view name);

}  // namespace opmeter::tensorrt
