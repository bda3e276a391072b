#pragma once

#include <vector>

#include "base/result.h"
#include "core/io/input.h"
#include "core/profile/profile.h"
#include "formats/tensorrt/traits.h"

namespace opmeter::tensorrt {

bool Recognises(Input& input);
Result<std::vector<Profile>> Read(Input& input);

// Adds what the companion says to the profile. False if it is about another one.
bool Join(Profile& profile, const Profile& companion);

}  // namespace opmeter::tensorrt
