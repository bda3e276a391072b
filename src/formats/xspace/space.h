#pragma once

#include "base/result.h"
#include "core/profile/profile.h"
#include "formats/xspace/xspace.pb.h"

namespace opmeter::xspace {

// Picks the operators, steps and kernels out of all that the profiler recorded.
Result<Profile> ProfileOf(const stored::Space& space);

}  // namespace opmeter::xspace
