#pragma once

#include <optional>

#include "core/profile/machine.h"

namespace opmeter::roof {

struct Measured {
  Roof roof;
  bool was_calm = false;  // Whether the threads had their cores, and most of the others were idle.
};

// Takes about a second. Nothing if the system refuses the threads or the memory.
std::optional<Measured> Measure(int threads);

}  // namespace opmeter::roof
