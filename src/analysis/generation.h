#pragma once

#include "analysis/summary.h"

namespace opmeter {

// For a profile of one phase of a decoder.
void AddGeneration(const Profile& profile, Summary& summary);

}  // namespace opmeter
