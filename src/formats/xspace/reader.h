#pragma once

#include <vector>

#include "base/result.h"
#include "core/io/input.h"
#include "core/profile/profile.h"
#include "formats/xspace/traits.h"

namespace opmeter::xspace {

bool Recognises(Input& input);
Result<std::vector<Profile>> Read(Input& input);

}  // namespace opmeter::xspace
