#pragma once

#include "core/graph/graph.h"
#include "core/profile/profile.h"

namespace opmeter::tflite {

// See Driver::flow.
Result<std::vector<FlowStep>> FlowOfRun(Profile& profile, const Model& model,
                                        const Graph* executed);

}  // namespace opmeter::tflite
