#pragma once

#include "base/result.h"
#include "core/profile/profile.h"
#include "formats/executorch/etdump_generated.h"

namespace opmeter::executorch {

// Makes a run of each Execute block. The dump must have been verified.
Result<Profile> ProfileOf(const stored::Dump& dump);

}  // namespace opmeter::executorch
