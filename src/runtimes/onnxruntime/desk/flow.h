#pragma once

#include "core/graph/graph.h"
#include "core/profile/profile.h"

namespace opmeter::onnxruntime {

// See Driver::flow.
Result<std::vector<FlowStep>> FlowOfRun(Profile& profile, const Model& model,
                                        const Graph* executed);

}  // namespace opmeter::onnxruntime
