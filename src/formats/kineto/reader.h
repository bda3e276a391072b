#pragma once

#include <vector>

#include "base/result.h"
#include "core/io/input.h"
#include "core/profile/profile.h"
#include "formats/kineto/traits.h"

namespace opmeter::kineto {

bool Recognises(Input& input);
Result<std::vector<Profile>> Read(Input& input);

}  // namespace opmeter::kineto
