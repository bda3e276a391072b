#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/graph/graph.h"
#include "core/profile/profile.h"

namespace opmeter::tflite {

// The shapes of a subgraph's tensors in one measurement. The file has a 1 for every free size, so
// those are worked out from the inputs. It borrows the graph.
class Shapes {
 public:
  Shapes(const Graph& graph, std::span<const InputFacts> inputs);

  // Nothing if a size is not known. Inputs that were left out are left out here.
  std::optional<Operands> Of(const Node& node) const;

 private:
  const Shape* Find(const std::string& tensor) const;
  std::optional<Shape> Infer(const Node& node, const TensorFacts& output) const;

  const Graph& graph_;
  std::unordered_map<std::string, Shape> inferred_;
  bool is_stale_ = false;  // An input has a free size, and no other tensor says that it follows.
};

// `kernel` is the type of the operator that ran the node.
std::optional<Work> CountWork(const Node& node, std::string_view kernel, const Operands& operands);

}  // namespace opmeter::tflite
