#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "core/graph/source_graph.h"
#include "runtimes/onnxruntime/desk/link/fusions.h"

// Walks over the source graph that find the nodes which one executed operator replaced.
namespace opmeter::link {

using NodeTest = std::function<bool(Position)>;

// The nearest node at or above `start` that may be the fusion's core, going only through nodes that
// it may absorb and that are `free`. Nothing if there is none, or if two are equally near.
std::optional<Position> CoreAbove(const SourceGraph& source, Position start, const Fusion& fusion,
                                  const NodeTest& free);

// The same below a tensor, giving every candidate.
Region CoresBelow(const SourceGraph& source, std::string_view tensor, const Fusion& fusion,
                  const NodeTest& free);

// Whether a node may take this tensor from outside the region.
using InputTest = std::function<bool(const Node& node, std::string_view tensor)>;

// Adds the consumers that `absorbs` allows, as far as the last point where a single tensor leaves
// the region: a fused operator has one result. Gives the node that produces that tensor.
Position GrowDown(const SourceGraph& source, Position from, Region& region, const NodeTest& absorbs,
                  const InputTest& available);

// Adds the producers that `absorbs` allows, where nothing outside the region uses their results.
void GrowUp(const SourceGraph& source, Region& region, const NodeTest& absorbs);

}  // namespace opmeter::link
