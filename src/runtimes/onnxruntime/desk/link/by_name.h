#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/graph/source_graph.h"

// Links from a profile alone, for when the graph that ran is not at hand.
namespace opmeter::link {

// The core of an executed node whose name is that of a source node, or was made from one or from a
// tensor's name.
std::optional<Position> CoreByName(const SourceGraph& source, std::string_view name,
                                   std::string_view type);

// A float16 tensor's name, given that of the float32 copy which the CPU computes in its place.
std::string_view WithoutCastPrefix(std::string_view tensor);

// The core of an operator that the profile calls "<type>_<index>" because its node has no name.
std::optional<Position> CoreByIndex(const SourceGraph& source, const Operator& op);
bool IsUnnamed(const Operator& op);

// `operators` are all those of one graph, in the order that they ran.
std::vector<NodeLink> LinkByName(const SourceGraph& source,
                                 std::span<const Operator* const> operators);

}  // namespace opmeter::link
