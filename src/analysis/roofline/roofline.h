#pragma once

#include "analysis/summary.h"

namespace opmeter {

// Gives a cost to each of the summary's operators whose every call in the used runs has a count,
// and adds the roofline if any has.
void AddRoofline(const Profile& profile, Summary& summary);

// Whether the processor's roof is the one over this operator.
bool RunsOnProcessor(const Operator& op);

}  // namespace opmeter
