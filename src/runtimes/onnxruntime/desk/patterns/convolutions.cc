// Arithmetic round a convolution, which also takes its tensors out of the blocked layout.

#include <algorithm>
#include <cmath>

#include "core/profile/words.h"
#include "runtimes/onnxruntime/desk/patterns/match.h"

namespace opmeter::onnx::patterns {
namespace {

constexpr std::string_view kAffineTypes = " Add Sub Mul Div BatchNormalization ";

// operand * scale + shift, with one value of each for every channel.
struct Affine {
  Name operand;
  Numbers scale;
  Numbers shift;
};

// Empty unless it is a constant that varies along no axis but the channels'.
Numbers PerChannel(const View& view, Name tensor, std::size_t rank, std::size_t channels) {
  const Constant* const constant = view.ConstantOf(tensor);
  if (constant == nullptr || constant->shape.size() > rank) return {};
  const Shape& shape = constant->shape;
  const bool is_along_channels = constant->count() == channels && shape.size() + 1 >= rank &&
                                 std::cmp_equal(shape[shape.size() + 1 - rank], channels);
  if (constant->count() != 1 && !is_along_channels) return {};
  Numbers values = constant->values();
  if (values.size() == 1) values.resize(channels, values.front());
  return values;
}

Affine OfBatchNormalization(const View& view, const Node& node, std::size_t channels) {
  std::array<Numbers, 4> parts;
  for (int i = 0; i < std::ssize(parts); ++i) {
    parts[i] = PerChannel(view, InputOf(node, i + 1), 2, channels);
    if (parts[i].empty() || node.outputs_size() != 1) return {};
  }
  auto& [scale, shift, mean, variance] = parts;
  const stored::Attribute* const epsilon = AttributeOf(node, "epsilon");
  for (std::size_t i = 0; i < channels; ++i) {
    scale[i] /= std::sqrt(variance[i] + (epsilon == nullptr ? 1e-5 : epsilon->number()));
    shift[i] -= mean[i] * scale[i];
  }
  return {view.Input(node, 0), scale, shift};
}

int PlaceOfOperand(const View& view, const Node& node) {
  return view.ConstantOf(InputOf(node, 0)) == nullptr ? 0 : 1;
}

// Its operand is empty if the node is no such function.
Affine AffineOf(const View& view, const Node& node, std::size_t rank, std::size_t channels) {
  const std::string& type = node.type();
  if (type == "BatchNormalization") return OfBatchNormalization(view, node, channels);
  const int place = PlaceOfOperand(view, node);
  const Numbers values = PerChannel(view, InputOf(node, 1 - place), rank, channels);
  if (values.empty() || (type == "Div" && place == 1)) return {};
  Affine affine{view.Input(node, place)};
  for (const double value : values) {
    const double sign = type == "Sub" && place == 1 ? -1 : 1;
    affine.scale.push_back(type == "Mul" ? value : type == "Div" ? 1 / value : sign);
    affine.shift.push_back(type == "Add" ? value : type == "Sub" ? -sign * value : 0);
  }
  return affine;
}

bool Pads(const Node& convolution) {
  const stored::Attribute* const rule = AttributeOf(convolution, "auto_pad");
  const stored::Attribute* const pads = AttributeOf(convolution, "pads");
  return (rule != nullptr && rule->text().starts_with("SAME")) ||
         (pads != nullptr && std::ranges::count(pads->integers(), 0) != pads->integers_size());
}

struct Folding {
  const Node* convolution;
  const Constant* weights;
  Numbers bias;
  std::size_t groups;
  Name input;
  Affine affine;
  bool is_before;

  void operator()(Builder& out) const {
    Numbers values = weights->values();
    Numbers sums = bias;
    const auto each_group = static_cast<std::size_t>(weights->shape[1]);
    const std::size_t each_output = values.size() / sums.size();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t output = i / each_output;
      const std::size_t channel = is_before ? output / (sums.size() / groups) * each_group +
                                                  i % each_output / (each_output / each_group)
                                            : output;
      if (is_before) sums[output] += values[i] * affine.shift[channel];
      values[i] *= affine.scale[channel];
    }
    for (std::size_t i = 0; !is_before && i < sums.size(); ++i)
      sums[i] = sums[i] * affine.scale[i] + affine.shift[i];
    out.Add("Conv", {input, out.Store(values, weights->shape, kFloat),
                     out.Store(sums, {weights->shape[0]}, kFloat)});
    *out.nodes.back().mutable_attributes() = convolution->attributes();
    *out.nodes.back().mutable_metadata() = convolution->metadata();
    out.nodes.back().set_name(convolution->name());
  }
};

}  // namespace

Build MatchScaledConvolution(Match& match) {
  const View& view = match.view;
  const Node& root = match.root;
  const bool is_before = root.type() == "Conv";
  if (!is_before && !IsIn(kAffineTypes, root.type())) return {};
  const Node* const other = is_before
                                ? match.Take(InputOf(root, 0), kAffineTypes)
                                : match.Take(InputOf(root, PlaceOfOperand(view, root)), " Conv ");
  if (other == nullptr) return {};
  const Node& convolution = is_before ? root : *other;
  const Constant* const weights = view.ConstantOf(InputOf(convolution, 1));
  const std::int64_t groups = IntegerOf(convolution, "group", 1);
  if (weights == nullptr || weights->stored->element_type() != kFloat || weights->count() == 0 ||
      weights->shape.size() < 3 || groups < 1 || weights->shape[0] % groups != 0)
    return {};
  // A shape that the file does not fill must not decide how much memory is taken.
  constexpr std::int64_t kMostChannels = 1 << 20;
  const std::int64_t outputs = weights->shape[0];
  if (outputs > kMostChannels || weights->shape[1] > kMostChannels / groups) return {};
  const std::int64_t channels = is_before ? weights->shape[1] * groups : outputs;
  const Name own_bias = InputOf(convolution, 2);
  const Numbers bias = own_bias.empty() ? Numbers(outputs) : PerChannel(view, own_bias, 2, outputs);
  const Affine affine = AffineOf(view, is_before ? *other : root, weights->shape.size(), channels);
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (bias.empty() || affine.operand.empty() || !std::ranges::all_of(affine.scale, is_finite) ||
      !std::ranges::all_of(affine.shift, is_finite))
    return {};
  // The padding's zeros would be shifted too.
  if (is_before && Pads(convolution) && std::ranges::count(affine.shift, 0) != channels) return {};
  // Inputs that lie round a large mean would lose their digits in the sum. Pixels do not.
  const auto is_large = [](double shift) { return std::abs(shift) > 256; };
  if (is_before && std::ranges::any_of(affine.shift, is_large)) return {};
  match.remade = &convolution;
  return Folding{&convolution,
                 weights,
                 bias,
                 static_cast<std::size_t>(groups),
                 is_before ? affine.operand : InputOf(convolution, 0),
                 affine,
                 is_before};
}

// Pooling has a kernel for the blocked layout, and ReduceMean has none.
Build MatchImageMean(Match& match) {
  const Node& root = match.root;
  const Facts image = match.view.FactsOf(InputOf(root, 0));
  if (root.type() != "ReduceMean" || image.rank != 4 || image.type != kFloat) return {};
  Numbers axes = match.view.AxesOf(root);
  for (double& axis : axes) axis += axis < 0 ? image.rank : 0;
  if (axes != Numbers{2, 3} && axes != Numbers{3, 2}) return {};
  return [&root](Builder& out) {
    const std::string mean = out.Add("GlobalAveragePool", {root.inputs(0)});
    if (IntegerOf(root, "keepdims", 1) == 0) out.Add("Flatten", {mean});
  };
}

}  // namespace opmeter::onnx::patterns
