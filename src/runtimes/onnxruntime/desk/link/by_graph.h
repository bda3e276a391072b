#pragma once

#include <vector>

#include "core/graph/graph.h"
#include "core/graph/source_graph.h"

namespace opmeter::link {

// For each node of the graph that ran, the source nodes that lie between its inputs and its
// outputs.
//
// A tensor that both graphs name holds the same values in both, and an inserted operator passes a
// value on unchanged. From those anchors, each executed tensor is given the source tensor that it
// stands for, in the order of execution.
std::vector<NodeLink> LinkByGraph(const SourceGraph& source, const Graph& executed);

}  // namespace opmeter::link
