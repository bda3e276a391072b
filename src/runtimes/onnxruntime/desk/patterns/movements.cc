// Transposes and casts that undo each other, or do nothing.

#include <fmt/format.h>

#include <algorithm>

#include "core/profile/words.h"
#include "formats/onnx/types.h"
#include "runtimes/onnxruntime/desk/patterns/match.h"

namespace opmeter::onnx::patterns {
namespace {

// Empty if the node does not state a valid order of axes.
Shape OrderOf(const Node& transpose) {
  const stored::Attribute* const given = AttributeOf(transpose, "perm");
  if (given == nullptr) return {};
  Shape order(given->integers().begin(), given->integers().end());
  for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) {
    if (std::ranges::count(order, axis) != 1) return {};
  }
  return order;
}

// Whether the second type holds every value of the first.
bool Widens(int from, std::int64_t to) {
  return IsIn(
      " float16>float32 bfloat16>float32 float32>float64 int32>int64 int32>float64 int8>int32 "
      "uint8>int32 uint8>int64 uint8>float32 bool>int32 bool>int64 bool>float32 ",
      fmt::format("{}>{}", TypeName(from), TypeName(static_cast<int>(to))));
}

Build PassOn(Name tensor) {
  return [tensor](Builder& out) { out.Add("Identity", {tensor}); };
}

}  // namespace

Build MatchTransposes(Match& match) {
  Shape order = OrderOf(match.root);
  if (match.root.type() != "Transpose" || order.empty()) return {};
  if (std::ranges::is_sorted(order)) return PassOn(InputOf(match.root, 0));
  const Node* const first = match.Take(InputOf(match.root, 0), " Transpose ");
  const Shape earlier = first == nullptr ? Shape() : OrderOf(*first);
  if (first == nullptr || earlier.size() != order.size()) return {};
  for (std::int64_t& axis : order) axis = earlier[axis];
  if (std::ranges::is_sorted(order)) return PassOn(InputOf(*first, 0));
  return [first, order](Builder& out) {
    out.Add("Transpose", {InputOf(*first, 0)});
    out.SetIntegers("perm", order);
  };
}

Build MatchCasts(Match& match) {
  const Node& root = match.root;
  const std::int64_t to = IntegerOf(root, "to", -1);
  if (root.type() != "Cast") return {};
  if (match.view.FactsOf(InputOf(root, 0)).type == to) return PassOn(InputOf(root, 0));
  const Node* const first = match.Take(InputOf(root, 0), " Cast ");
  if (first == nullptr) return {};
  const int from = match.view.FactsOf(InputOf(*first, 0)).type;
  return from == to && Widens(from, IntegerOf(*first, "to", 0)) ? PassOn(InputOf(*first, 0))
                                                                : Build();
}

}  // namespace opmeter::onnx::patterns
