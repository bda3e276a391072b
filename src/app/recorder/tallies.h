#pragma once

#include <cstdint>

#include "app/recorder/recording.h"

namespace opmeter::recorder {

// Adds a call of the operator in this row to its tally for a group of shapes.
void AddToTally(Recording& recording, std::uint32_t row, std::uint32_t group, Word ticks,
                Word self_ticks);

}  // namespace opmeter::recorder
