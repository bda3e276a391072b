#pragma once

#include "core/profile/profile.h"
#include "measure/target/target.h"
#include "measure/target/worker.h"

namespace opmeter {

// Gives a measured profile the target's roof for the profile's threads, if an operator on the
// processor has a count of its work. Nothing here can fail a run.
void AddRoof(Target& target, Profile& profile, const ProgressReport& progress);

}  // namespace opmeter
