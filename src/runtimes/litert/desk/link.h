#pragma once

#include "core/graph/graph.h"
#include "core/profile/profile.h"

namespace opmeter::tflite {

// For a profile of LiteRT's own events. Replaces any links that the profile had.
void LinkOperators(Profile& profile, const Model& model);

}  // namespace opmeter::tflite
