#pragma once

#include <span>

#include "measure/setup.h"

namespace opmeter {

// Of the case with the largest inputs, in workers of its own. A part that cannot be found is left
// out, with a warning. `timed_peak` is that of a process that ran all of the cases.
Result<MemoryProfile> MeasureMemory(const Setup& setup, std::span<const Inputs> cases,
                                    std::uint64_t timed_peak, std::vector<Warning>& warnings);

}  // namespace opmeter
