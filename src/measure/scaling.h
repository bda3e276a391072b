#pragma once

#include <vector>

#include "measure/setup.h"

namespace opmeter {

// Profiles the model again on one thread, and notes the times in a measured profile. It does
// nothing where that would tell nothing or take long, or if it fails: the profile stands without.
void AddOneThreadTimes(const SessionConfig& given, const WorkerOptions& worker,
                       const std::vector<Tensor>& inputs, Profile& profile);

}  // namespace opmeter
