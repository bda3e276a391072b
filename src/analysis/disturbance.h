#pragma once

#include <vector>

#include "analysis/operator_times.h"
#include "core/profile/profile.h"

namespace opmeter {

// With more disturbance than this, operators' mean times are no guide to the operators.
inline constexpr double kMostDisturbance = 0.1;

// The middle half of these runs by length. Empty if any run has no length.
std::vector<RunId> CalmRuns(const Profile& profile, const std::vector<RunId>& runs);

// How far the operators' means over the calm runs are from their medians over all of these runs, as
// a share of operator time. Where other work stalls most runs, the calm ones hold stalls too, and
// each stall falls on whichever operator was running. The runs must have done the same work.
double DisturbanceOf(const Profile& profile, const std::vector<RunId>& runs);

// Of a measurement's profiled runs, with each case weighed by its share of the time.
double DisturbanceOf(const Profile& profile);

// The runs of each case of a measurement. A single workload is one case.
std::vector<ProfiledCase> CasesOf(const Measurement& measurement);

}  // namespace opmeter
