#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/tensor/tensor.h"
#include "formats/onnx/onnx.pb.h"

namespace opmeter::onnx::patterns {

using Node = stored::Node;
using Name = std::string_view;  // Of a tensor.
using Numbers = std::vector<double>;

// ONNX's numbers for element types.
inline constexpr int kFloat = 1;
inline constexpr int kInt32 = 6;
inline constexpr int kInt64 = 7;
inline constexpr int kBool = 9;
inline constexpr int kHalf = 10;

// What the file declares of a tensor, or what follows plainly from its producer.
struct Facts {
  int type = 0;           // 0 if unknown.
  int rank = -1;          // -1 if unknown.
  std::int64_t last = 0;  // The size of its last axis; 0 if unknown.
  int least_rank = 0;     // What is known of the rank, even where that is not all.
};

struct Constant {
  const stored::Tensor* stored;
  Shape shape;  // After any Reshape or Unsqueeze.

  std::size_t count() const { return ElementCount(shape).value_or(0); }
  // Empty if they are in a file that was not read.
  Numbers values() const;
};

const stored::Attribute* AttributeOf(const Node& node, std::string_view name);
std::int64_t IntegerOf(const Node& node, std::string_view name, std::int64_t usual);
// "" if the node has no such input.
Name InputOf(const Node& node, int place);

// One graph or subgraph, indexed for matching. It borrows the graph. Every question about a tensor
// sees through Identity nodes, and through casts to the type that the tensor has already.
class View {
 public:
  View(const stored::Model& model, const stored::Graph& graph, const View* outer);

  std::int64_t opset() const { return opset_; }
  Name Source(Name tensor) const;
  Name Input(const Node& node, int place) const { return Source(InputOf(node, place)); }
  // Null unless a standard operator of this graph makes it, of one of the `types` (for IsIn).
  const Node* Producer(Name tensor, std::string_view types) const;
  // By nodes, by subgraphs and as an output.
  int CountUses(Name tensor) const;
  Facts FactsOf(Name tensor) const;

  const Constant* ConstantOf(Name tensor) const;
  // Of a constant with few elements. Otherwise empty.
  Numbers SmallValues(Name tensor) const;
  std::optional<double> Scalar(Name tensor) const;
  // Whether the node has them as an attribute or as its second input.
  Numbers AxesOf(const Node& node) const;

 private:
  void Declare(const stored::Value& value);
  void AddConstant(Name name, const stored::Tensor& tensor, Shape shape);
  void AddConstantNode(const Node& node);
  void FoldShape(const Node& node);
  void Add(const Node& node);
  void AddUsesIn(const stored::Graph& subgraph);

  const View* outer_;
  std::int64_t opset_;
  std::unordered_map<Name, Name> sources_;
  std::unordered_map<Name, const Node*> producers_;
  std::unordered_map<Name, int> uses_;
  std::unordered_map<Name, Facts> facts_;
  std::unordered_map<Name, Constant> constants_;
  std::deque<stored::Tensor> literals_;  // Of Constant nodes that hold plain numbers.
};

// Of the node's first output, from what the view knows of the node's inputs.
Facts InferFacts(const View& view, const Node& node);

}  // namespace opmeter::onnx::patterns
