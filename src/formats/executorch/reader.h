#pragma once

#include <vector>

#include "base/result.h"
#include "io/input.h"
#include "profile/profile.h"

namespace opmeter::executorch {

bool Recognises(Input& input);
Result<std::vector<Profile>> Read(Input& input);

}  // namespace opmeter::executorch
