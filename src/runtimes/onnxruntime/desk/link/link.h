#pragma once

#include "core/graph/graph.h"
#include "core/profile/profile.h"

namespace opmeter {

// Links an ONNX Runtime profile's operators to the model's nodes, replacing any links that it had,
// and counts their work again with the nodes' weights and attributes.
// `executed` is the optimised graph of the very session that was profiled. Without it, links rest
// on names and order, and fewer may be found. Gives the operators' nodes in `executed`.
std::map<OpId, const Node*> LinkOperators(Profile& profile, const Graph& source,
                                          const Graph* executed);

}  // namespace opmeter
