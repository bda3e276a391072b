#pragma once

#include <cstdint>
#include <string_view>

#include "core/graph/graph.h"
#include "core/profile/words.h"

// What the operators of XNNPACK and of the GPU delegate can stand for.
namespace opmeter::tflite {

// How much it surprises. An alignment is the account of a partition with the lowest sum.
using Cost = std::uint16_t;
inline constexpr Cost kExpected = 0;
inline constexpr Cost kPlausible = 2;
inline constexpr Cost kUnfamiliar = 6;
inline constexpr Cost kUnexplained = 16;
inline constexpr Cost kImpossible = 1000;

class DelegateKernel {
 public:
  // Such as "Convolution (NHWC, F32) IGEMM" or "convolution3x3(conv_generic) -> relu".
  explicit DelegateKernel(std::string_view tag);

  Cost AsNode(const Node& node, const Graph& graph) const;
  // Of standing for the rest of a node that the operator before it began.
  Cost AsRestOf(const Node& node) const;
  // Whether a delegate adds such operators of its own, to copy, reshape, pack or convert.
  bool MayBeInserted() const;
  // XNNPACK adds these last, which puts off their consumers and so changes the order of branches.
  bool Reorders() const;

  struct Rule;

 private:
  const Rule* rule_ = nullptr;  // Null for a tag that is not known.
};

// Of a node having no operator of its own. `producer` is the node that feeds it and no other.
Cost WithoutKernel(const Node& node, const Node* producer);

}  // namespace opmeter::tflite
