// Normalisations over the last axis that an exporter has spelt out in arithmetic.

#include "core/profile/words.h"
#include "runtimes/onnxruntime/desk/patterns/match.h"

namespace opmeter::onnx::patterns {
namespace {

constexpr std::int64_t kOpsetOfAxesAsInput = 18;

// These three give the operand of that function, or nothing if the tensor is made another way.

Name MeanOperand(Match& match, Name tensor) {
  const Node* const mean = match.Take(tensor, " ReduceMean ");
  if (mean == nullptr || IntegerOf(*mean, "keepdims", 1) != 1) return {};
  const Numbers axes = match.view.AxesOf(*mean);
  const int rank = match.view.FactsOf(InputOf(*mean, 0)).rank;
  const bool is_last = axes.size() == 1 && (axes[0] == -1 || (rank > 0 && axes[0] == rank - 1));
  return is_last ? match.view.Input(*mean, 0) : Name();
}

Name SquareOperand(Match& match, Name tensor) {
  const Node* const node = match.Take(tensor, " Pow Mul ");
  if (node == nullptr) return {};
  const Name x = match.view.Input(*node, 0);
  const bool squares = node->type() == "Pow" ? match.view.Scalar(InputOf(*node, 1)) == 2
                                             : match.view.Input(*node, 1) == x;
  return squares ? x : Name();
}

Name CentredOperand(Match& match, Name tensor) {
  const Node* const node = match.Take(tensor, " Sub ");
  if (node == nullptr) return {};
  const Name x = match.view.Input(*node, 0);
  return MeanOperand(match, InputOf(*node, 1)) == x ? x : Name();
}

// As the mean of the squared differences, or as Flax has it: max(0, mean(x * x) - mean(x) ^ 2).
bool IsVariance(Match& match, Name tensor, Name x) {
  if (match.Try([&] {
        return CentredOperand(match, SquareOperand(match, MeanOperand(match, tensor))) == x;
      }))
    return true;
  if (const Node* floor = match.Take(tensor, " Max Relu ")) {
    const int place = match.Scalar(InputOf(*floor, 0)) == 0 ? 1 : 0;
    if (floor->type() == "Max" &&
        (floor->inputs_size() != 2 || match.Scalar(InputOf(*floor, 1 - place)) != 0))
      return false;
    tensor = InputOf(*floor, place);
  }
  const Node* const node = match.Take(tensor, " Sub ");
  return node != nullptr && SquareOperand(match, MeanOperand(match, InputOf(*node, 0))) == x &&
         MeanOperand(match, SquareOperand(match, InputOf(*node, 1))) == x;
}

// A constant with one value for each place on the last axis.
const Constant* RowOf(const View& view, Name tensor) {
  const Constant* const row = view.ConstantOf(tensor);
  return row != nullptr && row->count() > 1 && std::cmp_equal(row->shape.back(), row->count())
             ? row
             : nullptr;
}

// operand * scale / sqrt(spread + epsilon).
struct Scaled {
  Name operand;
  const Constant* scale = nullptr;
  Name spread;
  double epsilon = 0;
};

bool ReadDivisor(Match& match, const Factor& factor, Scaled& scaled) {
  const Node* const root = match.Take(factor.tensor, " Sqrt Pow ");
  if (root == nullptr) return false;
  const std::optional<double> power =
      root->type() == "Sqrt" ? 0.5 : match.Scalar(InputOf(*root, 1));
  const Node* const sum = match.Take(InputOf(*root, 0), " Add ");
  if (power != (factor.divides ? 0.5 : -0.5) || sum == nullptr) return false;
  const int place = match.Scalar(InputOf(*sum, 0)) ? 0 : 1;
  const std::optional<double> epsilon = match.Scalar(InputOf(*sum, place));
  if (!epsilon) return false;
  scaled.spread = InputOf(*sum, 1 - place);
  scaled.epsilon = *epsilon;
  return true;
}

std::optional<Scaled> ScaledOf(Match& match, const Node* node) {
  if (node == nullptr) return std::nullopt;
  const auto [coefficient, factors] = match.ProductOf(*node);
  Scaled scaled;
  for (const Factor& factor : factors) {
    if (scaled.spread.empty() && match.Try([&] { return ReadDivisor(match, factor, scaled); }))
      continue;
    const Constant* const row = RowOf(match.view, factor.tensor);
    if (factor.divides || (row != nullptr ? scaled.scale != nullptr : !scaled.operand.empty()))
      return std::nullopt;
    if (row != nullptr) scaled.scale = row;
    if (row == nullptr) scaled.operand = factor.tensor;
  }
  if (coefficient != 1 || scaled.scale == nullptr || scaled.spread.empty()) return std::nullopt;
  return scaled;
}

struct Norm {
  Name x;
  Scaled scaled;
  const Constant* shift = nullptr;
  bool centres = true;
};

std::string StoreRow(Builder& out, const Constant& row, int type) {
  return out.Store(row.values(), {row.shape.back()}, type);
}

// ONNX Runtime fuses this spelling as it loads the model.
void SpellNorm(Builder& out, const Norm& norm, int type, std::int64_t opset) {
  const auto mean = [&](Name tensor) {
    if (opset >= kOpsetOfAxesAsInput)
      return out.Add("ReduceMean", {tensor, out.Store({-1}, {1}, kInt64)});
    std::string result = out.Add("ReduceMean", {tensor});
    out.SetIntegers("axes", {-1});
    return result;
  };
  const std::string x = norm.centres ? out.Add("Sub", {norm.x, mean(norm.x)}) : std::string(norm.x);
  const std::string spread = mean(out.Add("Pow", {x, out.Scalar(2, type)}));
  const std::string root =
      out.Add("Sqrt", {out.Add("Add", {spread, out.Scalar(norm.scaled.epsilon, type)})});
  const Constant& scale = *norm.scaled.scale;
  const std::string result =
      out.Add("Mul", {out.Add("Div", {x, root}), StoreRow(out, scale, type)});
  if (!norm.centres) return;
  out.Add("Add", {result, norm.shift != nullptr
                              ? StoreRow(out, *norm.shift, type)
                              : out.Store(Numbers(scale.count()), {scale.shape.back()}, type)});
}

Build BuildNorm(const Match& match, const Norm& norm) {
  if (norm.shift != nullptr && norm.shift->count() != norm.scaled.scale->count()) return {};
  return [norm, type = match.type(), opset = match.view.opset()](Builder& out) {
    if (opset < (norm.centres ? kOpsetOfLayerNorm : kOpsetOfRmsNorm))
      return SpellNorm(out, norm, type, opset);
    const std::string scale = StoreRow(out, *norm.scaled.scale, type);
    const std::string shift = norm.shift == nullptr ? "" : StoreRow(out, *norm.shift, type);
    out.Add(
        norm.centres ? "LayerNormalization" : "RMSNormalization",
        shift.empty() ? std::vector<Name>{norm.x, scale} : std::vector<Name>{norm.x, scale, shift});
    out.SetNumber("epsilon", norm.scaled.epsilon);
  };
}

// (x - mean) * scale / deviation, and then the shift.
Build MatchCentred(Match& match, const Node* product, const Constant* shift) {
  const std::optional<Scaled> scaled = ScaledOf(match, product);
  const Name x = scaled ? CentredOperand(match, scaled->operand) : Name();
  if (!scaled || x.empty() || !IsVariance(match, scaled->spread, x)) return {};
  return BuildNorm(match, {x, *scaled, shift});
}

// As Keras has it: x * gain + (shift - mean * gain), where gain is scale / deviation.
Build MatchWithGain(Match& match, Name gained, Name offset) {
  const Node* const product = match.Take(gained, " Mul ");
  const Node* const difference = match.Take(offset, " Sub ");
  if (product == nullptr || difference == nullptr) return {};
  const Constant* const shift = RowOf(match.view, InputOf(*difference, 0));
  const Node* const moved = match.Take(InputOf(*difference, 1), " Mul ");
  for (int place = 0; shift != nullptr && moved != nullptr && place < 2; ++place) {
    const Name x = match.view.Input(*product, place);
    const Name gain = match.view.Input(*product, 1 - place);
    const int other = match.view.Input(*moved, 0) == gain ? 1 : 0;
    if (match.view.Input(*moved, 1 - other) != gain) continue;
    const std::optional<Scaled> scaled = ScaledOf(match, match.Take(gain, " Mul Div "));
    if (scaled && scaled->operand.empty() && MeanOperand(match, InputOf(*moved, other)) == x &&
        IsVariance(match, scaled->spread, x))
      return BuildNorm(match, {x, *scaled, shift});
  }
  return {};
}

}  // namespace

Build MatchLayerNorm(Match& match) {
  const Node& root = match.root;
  if (IsIn(" Mul Div ", root.type())) return MatchCentred(match, &root, nullptr);
  for (int place = 0; root.type() == "Add" && place < 2; ++place) {
    const Name first = InputOf(root, place);
    const Name second = InputOf(root, 1 - place);
    const Constant* const shift = RowOf(match.view, second);
    if (Build build = match.Try([&] {
          return shift != nullptr ? MatchCentred(match, match.Take(first, " Mul Div "), shift)
                                  : MatchWithGain(match, first, second);
        }))
      return build;
  }
  return {};
}

Build MatchRmsNorm(Match& match) {
  if (!IsIn(" Mul Div ", match.root.type())) return {};
  const std::optional<Scaled> scaled = ScaledOf(match, &match.root);
  if (!scaled || scaled->operand.empty() ||
      SquareOperand(match, MeanOperand(match, scaled->spread)) != scaled->operand)
    return {};
  // If the operand is centred, this pattern is the second half of a layer normalisation.
  if (Match other(match.view, match.root); !CentredOperand(other, scaled->operand).empty())
    return {};
  return BuildNorm(match, {scaled->operand, *scaled, nullptr, false});
}

}  // namespace opmeter::onnx::patterns
