#pragma once

#include <vector>

#include "analysis/summary.h"

namespace opmeter {

// For the runtimes that hand parts of a model to a backend, and run the rest themselves. `ids` are
// the summary's operators'.
void AddPartitions(const Profile& profile, const std::vector<OpId>& ids, Summary& summary);

}  // namespace opmeter
