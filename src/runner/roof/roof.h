#pragma once

#include "profile/profile.h"
#include "runner/schedule.h"

namespace opmeter {

// Gives a measured profile this machine's roof for the threads in its settings, if an operator on
// the processor has a count. It comes from the user's cache where that can be trusted. Nothing here
// can fail a run.
void AddRoof(Profile& profile, const ProgressReport& progress);

}  // namespace opmeter
