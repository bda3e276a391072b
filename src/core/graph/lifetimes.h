#pragma once

#include <span>

#include "core/profile/memory.h"

namespace opmeter {

// A tensor is live from the step that writes it to the last step that reads it or a view of it. A
// subgraph's results last through its next call, which a loop feeds them to.
Activations FindLiveTensors(std::span<const FlowStep> steps);

}  // namespace opmeter
