// As much of ONNX's type and shape inference as the patterns need. `run` has no Python to ask.

#include <algorithm>

#include "core/profile/words.h"
#include "runtimes/onnxruntime/desk/patterns/view.h"

namespace opmeter::onnx::patterns {
namespace {

constexpr std::string_view kKeepsShape =
    " Abs BatchNormalization Cast Clip Cos Dropout Erf Exp Gelu HardSigmoid HardSwish "
    "InstanceNormalization LayerNormalization LeakyRelu Log Neg PRelu RMSNormalization Reciprocal "
    "Relu Sigmoid Sin Softmax Sqrt Tanh ";
constexpr std::string_view kKeepsRank =
    " AveragePool Concat GlobalAveragePool GlobalMaxPool MaxPool Pad Resize Slice Split Tile "
    "Transpose ";
constexpr std::string_view kBroadcasts = " Add Div Equal Max Min Mul Pow Sub Where ";
constexpr std::string_view kReduces = " ReduceMax ReduceMean ReduceSum ";
constexpr std::string_view kKeepsOnlyType =
    " Conv ConvTranspose Expand Flatten Gather Gemm MatMul Reshape Squeeze Unsqueeze ";

int InferType(const View& view, const Node& node) {
  const std::string& type = node.type();
  if (type == "Cast") return static_cast<int>(IntegerOf(node, "to", 0));
  if (type == "Equal") return kBool;
  if (type == "Where") return view.FactsOf(InputOf(node, 1)).type;
  if (IsIn(" ArgMax ArgMin Shape Size ", type)) return kInt64;
  for (const auto types : {kKeepsShape, kKeepsRank, kBroadcasts, kReduces, kKeepsOnlyType}) {
    if (IsIn(types, type)) return view.FactsOf(InputOf(node, 0)).type;
  }
  return 0;
}

// The rank and the last size that a tensor of sizes stands for.
Facts ShapeGivenBy(const View& view, Name sizes) {
  constexpr double kLargest = 1e12;
  if (const Node* cast = view.Producer(sizes, " Cast ")) sizes = InputOf(*cast, 0);
  const Node* const joined = view.Producer(sizes, " Concat ");
  const Numbers end = view.SmallValues(
      joined == nullptr || joined->inputs().empty() ? sizes : *joined->inputs().rbegin());
  return {0, joined != nullptr || end.empty() ? -1 : static_cast<int>(end.size()),
          !end.empty() && end.back() > 0 && end.back() < kLargest
              ? static_cast<std::int64_t>(end.back())
              : 0};
}

int BroadcastRank(const View& view, const Node& node) {
  int rank = 0;
  for (const std::string& input : node.inputs()) {
    const int own = view.FactsOf(input).rank;
    if (own < 0) return -1;
    rank = std::max(rank, own);
  }
  return rank;
}

Facts InferShape(const View& view, const Node& node) {
  const std::string& type = node.type();
  const Facts first = view.FactsOf(InputOf(node, 0));
  const Facts second = view.FactsOf(InputOf(node, 1));
  if (IsIn(kKeepsShape, type)) return first;
  if (IsIn(kBroadcasts, type)) return {0, BroadcastRank(view, node)};
  if (IsIn(" Conv ConvTranspose ", type)) return {0, second.rank};
  if (IsIn(" Flatten Gemm ", type)) return {0, 2};
  if (type == "Reshape") return ShapeGivenBy(view, InputOf(node, 1));
  if (type == "Expand" && ShapeGivenBy(view, InputOf(node, 1)).last == 1)
    return {0, -1, first.last};
  if (type == "Unsqueeze") {
    const Numbers axes = view.AxesOf(node);
    const int rank =
        first.rank < 0 || axes.empty() ? -1 : first.rank + static_cast<int>(axes.size());
    const bool ends_in_one =
        std::ranges::count(axes, -1) > 0 || (rank > 0 && std::ranges::count(axes, rank - 1) > 0);
    return {0, rank, ends_in_one ? 1 : 0};
  }
  if (IsIn(kKeepsRank, type) || (IsIn(kReduces, type) && IntegerOf(node, "keepdims", 1) == 1))
    return {0, first.rank};
  if (type == "MatMul" && first.rank >= 2 && second.rank >= 2)
    return {0, std::max(first.rank, second.rank)};
  if (type == "Gather" && first.rank >= 1 && second.rank >= 0)
    return {0, first.rank + second.rank - 1};
  return {};
}

}  // namespace

Facts InferFacts(const View& view, const Node& node) {
  Facts facts = InferShape(view, node);
  facts.type = InferType(view, node);
  const bool broadcasts = IsIn(kBroadcasts, node.type());
  for (int place = 0; place < (broadcasts ? node.inputs_size() : 1); ++place) {
    const Facts input = view.FactsOf(InputOf(node, place));
    if (broadcasts || IsIn(kKeepsShape, node.type()) || node.type() == "Expand")
      facts.least_rank = std::max({facts.least_rank, input.rank, input.least_rank});
  }
  return facts;
}

}  // namespace opmeter::onnx::patterns
