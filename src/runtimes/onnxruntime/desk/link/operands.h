#pragma once

#include "core/graph/source_graph.h"
#include "formats/onnxruntime/work.h"

namespace opmeter::link {

// Adds what this node knows and `facts` lacks.
void AddFacts(const SourceGraph& graph, const Node& node, work::OnnxNode& facts);

void DescribeWeights(const SourceGraph& graph, const Node& node, SourceNode& described);

// Counts the operator's work afresh, from the inputs that the runtime reported and these facts.
void Recount(Operator& op, const Table<ShapeId, std::string>& shapes, const work::OnnxNode& facts);

}  // namespace opmeter::link
