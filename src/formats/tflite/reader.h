#pragma once

#include <vector>

#include "base/result.h"
#include "core/io/input.h"
#include "core/profile/profile.h"
#include "formats/tflite/traits.h"

namespace opmeter::tflite {

bool Recognises(Input& input);
Result<std::vector<Profile>> Read(Input& input);

}  // namespace opmeter::tflite
