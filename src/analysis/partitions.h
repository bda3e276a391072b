#pragma once

#include "analysis/summary.h"

namespace opmeter {

// For the runtimes that hand parts of a model to a backend, and run the rest themselves.
void AddPartitions(const Profile& profile, Summary& summary);

}  // namespace opmeter
