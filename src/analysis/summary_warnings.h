#pragma once

#include <vector>

#include "analysis/operator_times.h"
#include "analysis/summary.h"

namespace opmeter {

void WarnOfMixedShapes(const Profile& profile, const std::vector<RunId>& runs, Summary& summary);

// Of whatever makes the operators' times less than they seem. The summary has its shares.
void WarnOfOperatorTimes(const Profile& profile, const OperatorTimes& raw, Summary& summary);

}  // namespace opmeter
