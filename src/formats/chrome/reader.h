#pragma once

#include <vector>

#include "base/result.h"
#include "io/input.h"
#include "profile/profile.h"

namespace opmeter::chrome {

bool Recognises(Input& input);
// By `opmeter export`, whose events have names that other readers would take for their own marks.
bool WasExported(Input& input);
Result<std::vector<Profile>> Read(Input& input);

}  // namespace opmeter::chrome
