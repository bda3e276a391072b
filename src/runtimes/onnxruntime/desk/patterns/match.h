#pragma once

#include <array>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "runtimes/onnxruntime/desk/patterns/view.h"

namespace opmeter::onnx::patterns {

// Makes the nodes that take the place of a match's root. The last node gets the root's output.
class Builder {
 public:
  // `taken` holds every name in the model, and gains the new ones.
  Builder(const Node& root, std::unordered_set<std::string>& taken) : root_(root), taken_(taken) {}

  // Each gives the name of the new tensor.
  std::string Add(std::string_view type, const std::vector<Name>& inputs);
  std::string Store(const Numbers& values, const Shape& shape, int type);
  std::string Scalar(double value, int type) { return Store({value}, {}, type); }

  // These set an attribute of the latest node.
  void SetNumber(const char* name, double value);
  void SetInteger(const char* name, std::int64_t value);
  void SetIntegers(const char* name, const Shape& values);
  void SetText(const char* name, const char* value);

  std::vector<Node> nodes;
  std::vector<stored::Tensor> constants;

 private:
  std::string NewName(std::string_view ending);
  stored::Attribute& NewAttribute(const char* name, int type);

  const Node& root_;
  std::unordered_set<std::string>& taken_;
};

using Build = std::function<void(Builder&)>;  // Empty where nothing matches.
using Polynomial = std::array<double, 4>;     // By rising power.

struct Factor {
  Name tensor;
  bool divides = false;
};

struct Product {
  double coefficient = 1;
  std::vector<Factor> factors;
};

// One attempt to read the nodes above a root as a pattern, whichever way round they are spelt.
class Match {
 public:
  Match(const View& graph, const Node& last) : view(graph), root(last), nodes{&last} {}

  const View& view;
  const Node& root;
  std::set<const Node*> nodes;   // Those that the replacement makes needless.
  const Node* remade = nullptr;  // One of them whose work the replacement still does.

  // As View::Producer, and the node joins the match.
  const Node* Take(Name tensor, std::string_view types);
  // What `attempt` gives. If that is false, the nodes that it took leave the match.
  auto Try(auto attempt) {
    const std::set<const Node*> before = nodes;
    auto result = attempt();
    if (!result) nodes = before;
    return result;
  }

  // Of a Mul, a Div or a Reciprocal, with those that feed only it.
  Product ProductOf(const Node& node);
  // Nothing unless the tensor is made from `x` and single constants alone.
  std::optional<Polynomial> PolynomialOf(Name tensor, Name x, int depth = 0);
  // The tensor, and those that it is made from by arithmetic with one other operand each.
  std::vector<Name> Ancestors(Name tensor) const;

  // The element type of the constants that were read: kFloat, kHalf, or 0 if there was none.
  int type() const { return type_; }
  // Of a float32 or float16 constant.
  std::optional<double> Scalar(Name tensor);
  // Whether they are equal as far as those constants' type can tell.
  bool IsNear(double value, double wanted) const;
  bool IsNear(const Polynomial& values, const Polynomial& wanted) const;

  // Whether nothing outside the match uses any of its tensors but the root's.
  bool IsClosed() const;
  // Whether one of its constants may give a result more axes, which the replacement would not.
  bool MayAddAxes() const;

 private:
  void AddFactors(const Node& node, bool divides, int depth, Product& product);

  int type_ = 0;
};

Build MatchHardSwish(Match& match);
Build MatchSilu(Match& match);
Build MatchGelu(Match& match);
Build MatchLayerNorm(Match& match);
Build MatchRmsNorm(Match& match);
Build MatchOneHot(Match& match);
Build MatchScaledConvolution(Match& match);
Build MatchImageMean(Match& match);
Build MatchTransposes(Match& match);
Build MatchCasts(Match& match);

inline constexpr std::int64_t kOpsetOfLayerNorm = 17;
inline constexpr std::int64_t kOpsetOfGelu = 20;
inline constexpr std::int64_t kOpsetOfRmsNorm = 23;

}  // namespace opmeter::onnx::patterns
