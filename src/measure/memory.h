#pragma once

#include <span>

#include "measure/setup.h"

namespace opmeter {

// Of the case with the largest inputs, in workers of its own. A part that cannot be found is left
// out, with a warning.
Result<MemoryProfile> MeasureMemory(const Setup& setup, std::span<const Inputs> cases,
                                    std::vector<Warning>& warnings);

}  // namespace opmeter
