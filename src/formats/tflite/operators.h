#pragma once

#include "core/profile/profile.h"
#include "formats/tflite/benchmark.h"

namespace opmeter::tflite {

// Gives each operator its backend, and takes the time of subgraphs and of a delegate's own
// operators out of the nodes that ran them. The benchmark has a graph, and no graph is empty.
Profile ToProfile(Benchmark benchmark);

}  // namespace opmeter::tflite
