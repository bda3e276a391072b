#pragma once

#include <string_view>
#include <vector>

#include "core/graph/source_graph.h"

namespace opmeter::tflite {

// Links a delegate's operators, given by their tags, to the nodes that it took, given in the file's
// order. `keeps_order` says that the delegate runs parallel branches in that order too.
std::vector<link::NodeLink> LinkPartition(const Graph& graph, const link::SourceGraph& source,
                                          const std::vector<link::Position>& nodes,
                                          const std::vector<std::string_view>& tags,
                                          bool keeps_order);

}  // namespace opmeter::tflite
