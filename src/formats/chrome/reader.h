#pragma once

#include <vector>

#include "base/result.h"
#include "core/io/input.h"
#include "core/profile/profile.h"
#include "formats/chrome/traits.h"

namespace opmeter::chrome {

bool Recognises(Input& input);
// By `opmeter export`, whose events have names that other readers would take for their own marks.
bool WasExported(Input& input);
Result<std::vector<Profile>> Read(Input& input);

}  // namespace opmeter::chrome
