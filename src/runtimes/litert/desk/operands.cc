#include "runtimes/litert/desk/operands.h"

#include <algorithm>
#include <array>

#include "core/profile/words.h"
#include "core/profile/work.h"

namespace opmeter::tflite {
namespace {

using work::At;
using work::Elements;
using work::Size;
using enum work::Pattern;

constexpr auto kWorkRules = std::to_array<work::Rule>({
    {" RESHAPE EXPAND_DIMS SQUEEZE SHAPE RANK ", kView},
    {" GATHER GATHER_ND EMBEDDING_LOOKUP RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SLICE "
     "STRIDED_SLICE ",
     kPick},
    {" BATCH_TO_SPACE_ND BROADCAST_TO CAST CONCATENATION DEPTH_TO_SPACE FILL LOGICAL_AND "
     "LOGICAL_NOT LOGICAL_OR MIRROR_PAD ONE_HOT PACK PAD PADV2 RANGE "
     "REVERSE_V2 SELECT SELECT_V2 SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT "
     "SPLIT_V TILE TRANSPOSE UNPACK ZEROS_LIKE ",
     kMap},
    {" ABS ADD CEIL COS CUMSUM DIV EQUAL EXP FLOOR FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS "
     "LESS_EQUAL LOG LOGISTIC MAXIMUM MINIMUM MUL NEG NOT_EQUAL POW RELU ROUND RSQRT SIGN SIN SQRT "
     "SQUARE SUB TANH ",
     kMap, 1},
    {" DEQUANTIZE ELU LEAKY_RELU PRELU QUANTIZE RELU6 RELU_0_TO_1 RELU_N1_TO_1 SQUARED_DIFFERENCE ",
     kMap, 2},
    {" L2_NORMALIZATION ", kMap, 4},
    {" GELU HARD_SWISH LOG_SOFTMAX SOFTMAX ", kMap, 5},
    {" ARG_MAX ARG_MIN MEAN REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM ", kReduce, 1},
});

constexpr std::string_view kBinary =
    " ADD DIV EQUAL FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL MAXIMUM MINIMUM MUL "
    "NOT_EQUAL POW PRELU SQUARED_DIFFERENCE SUB ";
constexpr std::string_view kUnary =
    " ABS CAST CEIL COS CUMSUM DEQUANTIZE ELU EXP FLOOR GELU HARD_SWISH L2_NORMALIZATION "
    "LEAKY_RELU LOG LOGISTIC LOG_SOFTMAX NEG QUANTIZE RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 "
    "REVERSE_V2 ROUND RSQRT SIGN SIN SOFTMAX SQRT SQUARE TANH ";

// Sizes in the file have 32 bits. Keeping to that keeps the sums and products below within 64.
bool IsSize(std::int64_t size) { return size >= 0 && size <= INT32_MAX; }

Shape Broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (auto from = b.rbegin(), to = a.rbegin(); from != b.rend(); ++from, ++to) {
    if (*to == 1) *to = *from;
  }
  return a;
}

// For a node that keeps every element. More than one free size stays so.
Shape WithElementsOf(const Shape& input, Shape shape) {
  const auto free = std::ranges::find(shape, -1);
  if (free == shape.end()) return shape;
  *free = 1;
  const double size = Elements({"int8", input}) / Elements({"int8", shape});
  *free = size <= INT32_MAX ? static_cast<std::int64_t>(size) : -1;
  return shape;
}

// `sizes` are the window's height and width.
Shape AfterWindow(const Window& window, const Shape& sizes, Shape shape) {
  for (const std::size_t axis : {0, 1}) {
    const std::int64_t stride = window.strides[axis];
    if (stride < 1 || !IsSize(sizes[axis]) || !IsSize(window.dilations[axis])) return {};
    const std::int64_t lost = window.pads ? 0 : (sizes[axis] - 1) * window.dilations[axis];
    shape[axis + 1] = (shape[axis + 1] - lost + stride - 1) / stride;
  }
  return shape;
}

double MultiplyAdds(const Node& node, const Operands& operands) {
  const Operand& weights = At(operands.inputs, 1);
  const double results = Elements(At(operands.outputs, 0));
  if (IsIn(" CONV_2D FULLY_CONNECTED ", node.type))
    return results * Elements(weights) / Size(weights, 0);
  if (IsIn(" DEPTHWISE_CONV_2D CONV_3D ", node.type))
    return results * Elements(weights) / Size(weights, -1);
  if (IsIn(" TRANSPOSE_CONV Convolution2DTransposeBias ", node.type)) {
    const Operand& input = At(operands.inputs, node.type == "TRANSPOSE_CONV" ? 2 : 0);
    return Elements(input) * Elements(weights) / Size(weights, -1);
  }
  const Operand& input = At(operands.inputs, 0);
  if (node.type == "BATCH_MATMUL")
    return results * Size(input, -2) * Size(input, -1) / Size(At(operands.outputs, 0), -2);
  if (!IsIn(" LSTM UNIDIRECTIONAL_SEQUENCE_LSTM ", node.type)) return work::kUnknown;
  // Each matrix is used once a step. The states are the matrices that come after the biases.
  double matrices = 0;
  for (std::size_t i = 1; At(operands.inputs, i).shape.size() == 2; ++i)
    matrices += Elements(operands.inputs[i]);
  const bool has_projection = node.inputs.size() > 16 && !node.inputs[16].empty();
  if (node.inputs.size() < 20 || has_projection) return work::kUnknown;
  return Elements(input) / Size(input, -1) * matrices;
}

// XNNPACK's tags name the type that it computes in first, as in "(NC, QD8, F32, QC8W)".
Arithmetic ArithmeticOf(std::string_view kernel, const Operand& weights) {
  const std::size_t layout = kernel.find(" (N");
  if (layout == kernel.npos) return work::ArithmeticOf(weights.type);
  const std::string_view type = kernel.substr(std::min(kernel.find(", ", layout), kernel.size()));
  if (type.starts_with(", Q") || type.starts_with(", PQ")) return Arithmetic::kInt8;
  return type.starts_with(", F16") || type.starts_with(", PF16") ? Arithmetic::kFloat16
                                                                 : Arithmetic::kFloat32;
}

}  // namespace

Shapes::Shapes(const Graph& graph, std::span<const InputFacts> inputs) : graph_(graph) {
  const auto is_free = [](const auto& tensor) {
    return !std::ranges::all_of(tensor.second.shape, IsSize);
  };
  std::ptrdiff_t free_inputs = 0;
  for (const std::string& name : graph.inputs) {
    const auto tensor = graph.tensors.find(name);
    if (tensor == graph.tensors.end()) continue;
    free_inputs += is_free(*tensor) ? 1 : 0;
    const auto given = std::ranges::find(inputs, tensor->second.alias, &InputFacts::name);
    if (given != inputs.end() && std::ranges::all_of(given->shape, IsSize))
      inferred_[name] = given->shape;
  }
  is_stale_ = free_inputs > 0 && std::ranges::count_if(graph.tensors, is_free) == free_inputs;
  for (const Node& node : graph.nodes) {
    if (node.outputs.size() != 1 || node.outputs[0].empty() || Find(node.outputs[0]) != nullptr)
      continue;
    const TensorFacts& output = graph.tensors.at(node.outputs[0]);
    std::optional<Shape> shape = Infer(node, output);
    if (!shape || shape->size() != output.shape.size()) continue;
    for (std::size_t axis = 0; axis < shape->size(); ++axis) {
      if (output.shape[axis] >= 0) (*shape)[axis] = output.shape[axis];
    }
    if (std::ranges::all_of(*shape, IsSize)) inferred_[node.outputs[0]] = std::move(*shape);
  }
}

const Shape* Shapes::Find(const std::string& tensor) const {
  if (const auto found = inferred_.find(tensor); found != inferred_.end()) return &found->second;
  const auto stored = graph_.tensors.find(tensor);
  if (stored == graph_.tensors.end()) return nullptr;
  return std::ranges::all_of(stored->second.shape, IsSize) ? &stored->second.shape : nullptr;
}

// Only the sizes that are free in the output need be right.
std::optional<Shape> Shapes::Infer(const Node& node, const TensorFacts& output) const {
  const Shape* const first = node.inputs.empty() ? nullptr : Find(node.inputs[0]);
  const Shape* const second = node.inputs.size() < 2 ? nullptr : Find(node.inputs[1]);
  if (first == nullptr) return std::nullopt;
  Shape shape = *first;
  if (IsIn(kUnary, node.type)) return shape;
  if (IsIn(" RESHAPE EXPAND_DIMS SQUEEZE TRANSPOSE ", node.type))
    return WithElementsOf(shape, output.shape);
  const bool has_window = shape.size() == 4 && !node.window.strides.empty();
  if (has_window && !node.window.sizes.empty())
    return AfterWindow(node.window, node.window.sizes, shape);
  if (node.type == "CONCATENATION") {
    const std::int64_t axis = node.axis < 0 ? node.axis + std::ssize(shape) : node.axis;
    if (axis < 0 || axis >= std::ssize(shape)) return std::nullopt;
    shape[axis] = 0;
    for (const std::string& input : node.inputs) {
      const Shape* const part = Find(input);
      if (part == nullptr || part->size() != shape.size()) return std::nullopt;
      shape[axis] += (*part)[axis];
    }
    return shape;
  }
  if (second == nullptr) return std::nullopt;
  if (IsIn(kBinary, node.type)) return Broadcast(shape, *second);
  if (has_window && second->size() == 4)
    return AfterWindow(node.window, {(*second)[1], (*second)[2]}, shape);
  if (node.type == "FULLY_CONNECTED" && second->size() == 2) {
    return output.shape.size() == 2 ? WithElementsOf(shape, {-1, (*second)[1]}) : shape;
  }
  if (node.type == "GATHER" && node.axis == 0 && !shape.empty()) {
    shape.erase(shape.begin());
    shape.insert(shape.begin(), second->begin(), second->end());
    return shape;
  }
  // These keep a batch that is the only free size on both sides.
  const auto is_batched = [](const Shape& sizes) {
    return !sizes.empty() && sizes[0] == -1 && std::ranges::count(sizes, -1) == 1;
  };
  if (!IsIn(" BATCH_MATMUL MEAN REDUCE_MAX SUM RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR PAD ",
            node.type) ||
      shape.empty() || !is_batched(output.shape) ||
      !is_batched(graph_.tensors.at(node.inputs[0]).shape)) {
    return std::nullopt;
  }
  return Shape(output.shape.size(), shape[0]);
}

std::optional<Operands> Shapes::Of(const Node& node) const {
  const auto describe = [&](const std::vector<std::string>& names, std::vector<Operand>& to) {
    for (const std::string& name : names) {
      if (name.empty()) continue;
      const Shape* const shape = Find(name);
      if (shape == nullptr) return false;
      to.push_back({graph_.tensors.at(name).type, *shape});
    }
    return true;
  };
  Operands operands;
  if (is_stale_ || !describe(node.inputs, operands.inputs) ||
      !describe(node.outputs, operands.outputs))
    return std::nullopt;
  return operands;
}

std::optional<Work> CountWork(const Node& node, std::string_view kernel, const Operands& operands) {
  // A sparse kernel skips the weights that are zero.
  if (kernel.ends_with("SPMM")) return std::nullopt;
  if (IsIn(" AVERAGE_POOL_2D MAX_POOL_2D ", node.type)) {
    const double window = Elements({"int32", node.window.sizes});
    if (node.window.sizes.empty() || !(window > 0)) return std::nullopt;
    return work::Count(kMap, window, operands);
  }
  if (const std::optional<Work> work = work::Count(kWorkRules, node.type, operands)) return work;
  return work::Checked({2 * MultiplyAdds(node, operands), work::Bytes(operands),
                        ArithmeticOf(kernel, At(operands.inputs, 1))});
}

}  // namespace opmeter::tflite
