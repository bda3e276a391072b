#pragma once

#include <string_view>

#include "base/result.h"
#include "core/graph/graph.h"
#include "runtimes/tensorflow/desk/model.pb.h"

namespace opmeter::tensorflow {

// One graph, in which each call is followed by its function's nodes, named as TensorFlow names them
// when it inlines: "call/node", "if/then/node", "while/body/node". Such a node's scope leaves plain
// calls out. Constants and variables are nodes as well, since TensorFlow runs and times them.
Result<Graph> Flatten(const stored::Graph& graph);

// An empty value if the node has no such attribute.
const stored::Attribute::Value& AttributeOf(const stored::Node& node, std::string_view key);

}  // namespace opmeter::tensorflow
