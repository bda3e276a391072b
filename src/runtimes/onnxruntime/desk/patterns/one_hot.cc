// A product of one-hot rows and a matrix, which only picks the matrix's rows.

#include <algorithm>

#include "runtimes/onnxruntime/desk/patterns/match.h"

namespace opmeter::onnx::patterns {
namespace {

// From this opset, Gather takes negative indices, and Clip its bounds as inputs.
constexpr std::int64_t kOpsetOfNegativeIndices = 11;
constexpr std::int64_t kOpsetOfSqueezeInput = 13;

struct Ids {
  Name tensor;
  bool wraps = false;        // Negative ids count from the end.
  bool ends_in_one = false;  // Its last axis has the size 1, and is the one that was widened.
};

Ids IdsOfOneHot(Match& match, Name rows, std::int64_t depth) {
  const View& view = match.view;
  const Node* const node = match.Take(rows, " OneHot ");
  if (node == nullptr || IntegerOf(*node, "axis", -1) != -1 ||
      view.Scalar(InputOf(*node, 1)) != static_cast<double>(depth) ||
      view.SmallValues(InputOf(*node, 2)) != Numbers{0, 1})
    return {};
  return {InputOf(*node, 0), true, false};
}

// Equal(ids, [0, 1, 2, ...]), as JAX has it.
Ids IdsOfEqual(Match& match, Name rows, std::int64_t depth) {
  const View& view = match.view;
  const Node* const node = match.Take(rows, " Equal ");
  for (int place = 0; node != nullptr && place < 2; ++place) {
    const Constant* const range = view.ConstantOf(InputOf(*node, 1 - place));
    if (range == nullptr || std::cmp_not_equal(range->count(), depth) ||
        range->shape.back() != depth)
      continue;
    const Numbers values = range->values();
    const int type = range->stored->element_type();
    double next = 0;
    if ((type == kInt32 || type == kInt64) && !values.empty() &&
        view.FactsOf(InputOf(*node, place)).last == 1 &&
        std::ranges::all_of(values, [&](double value) { return value == next++; }))
      return {InputOf(*node, place), false, true};
  }
  return {};
}

// An id that is out of range gives zeros, where Gather would fail. So the table gains a row of
// zeros, to which such ids are clamped. For ids that wrap, the table's rows come again after it.
void BuildGather(Builder& out, const Ids& ids, const Constant& matrix, std::int64_t opset) {
  const std::int64_t depth = matrix.shape[0];
  const Numbers rows = matrix.values();
  Numbers table = rows;
  table.resize(rows.size() + matrix.shape[1]);
  if (ids.wraps) table.insert(table.end(), rows.begin(), rows.end());
  std::string index(ids.tensor);
  if (ids.ends_in_one && opset >= kOpsetOfSqueezeInput) {
    index = out.Add("Squeeze", {index, out.Store({-1}, {1}, kInt64)});
  } else if (ids.ends_in_one) {
    index = out.Add("Squeeze", {index});
    out.SetIntegers("axes", {-1});
  }
  // Older opsets clamp only floats.
  index = out.Add("Cast", {index});
  out.SetInteger("to", kFloat);
  const auto zeros = static_cast<double>(depth);
  index = out.Add(
      "Clip", {index, out.Scalar(ids.wraps ? -zeros - 1 : -1, kFloat), out.Scalar(zeros, kFloat)});
  index = out.Add("Cast", {index});
  out.SetInteger("to", kInt64);
  out.Add("Gather", {out.Store(table, {(ids.wraps ? 2 : 1) * depth + 1, matrix.shape[1]},
                               matrix.stored->element_type()),
                     index});
}

}  // namespace

Build MatchOneHot(Match& match) {
  constexpr std::int64_t kWholeInFloat = (1 << 24) - 1;
  const Node& root = match.root;
  const Constant* const matrix = match.view.ConstantOf(InputOf(root, 1));
  if (root.type() != "MatMul" || matrix == nullptr || matrix->shape.size() != 2 ||
      matrix->shape[0] < 2 || matrix->shape[0] >= kWholeInFloat ||
      (matrix->stored->element_type() != kFloat && matrix->stored->element_type() != kHalf) ||
      match.view.opset() < kOpsetOfNegativeIndices)
    return {};
  Name rows = InputOf(root, 0);
  // Every type holds 0 and 1.
  for (int step = 0; step < 3; ++step) {
    if (const Node* cast = match.Take(rows, " Cast ")) rows = InputOf(*cast, 0);
  }
  Ids ids = IdsOfOneHot(match, rows, matrix->shape[0]);
  if (ids.tensor.empty()) ids = IdsOfEqual(match, rows, matrix->shape[0]);
  if (ids.tensor.empty()) return {};
  return [ids, matrix, opset = match.view.opset()](Builder& out) {
    BuildGather(out, ids, *matrix, opset);
  };
}

}  // namespace opmeter::onnx::patterns
