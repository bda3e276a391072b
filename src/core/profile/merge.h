#pragma once

#include "core/profile/profile.h"

namespace opmeter {

// Whether two profiles have the same operators outside their branches and loop bodies, on the same
// backends, and start from the same shapes.
bool SameGraph(const Profile& a, const Profile& b);

// Adds the runs of `more` after those of `profile`, joining the operators that they share. Source
// links are not carried over.
void AppendRuns(Profile& profile, const Profile& more);

}  // namespace opmeter
