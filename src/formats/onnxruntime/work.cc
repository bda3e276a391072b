#include "formats/onnxruntime/work.h"

#include <algorithm>
#include <array>

#include "core/profile/words.h"
#include "core/profile/work.h"

namespace opmeter::work {
namespace {

using enum Pattern;

constexpr auto kRules = std::to_array<Rule>({
    {" Reshape Flatten Squeeze Unsqueeze Identity Dropout Shape Size ", kView},
    {" Gather GatherElements GatherND Resize Slice ", kPick},
    {" Cast CastLike Concat ConstantOfShape DepthToSpace Expand OneHot Pad Range ReorderInput "
     "ReorderOutput ScatterElements ScatterND SpaceToDepth Split Tile Transpose Trilu "
     "Upsample Where And Or Not Xor QLinearConcat QLinearWhere ",
     kMap},
    {" Abs Acos Add Asin Atan Ceil Cos Cosh Div Equal Erf Exp Floor Greater GreaterOrEqual IsInf "
     "IsNaN Less LessOrEqual Log Max Min Mod Mul Neg Pow Reciprocal Relu Round Sigmoid Sign Sin "
     "Sinh Softplus Sqrt Sub Sum Tan Tanh CumSum QLinearAdd QLinearMul QLinearSigmoid ",
     kMap, 1},
    {" BatchNormalization Clip DequantizeLinear Elu LeakyRelu PRelu QuantizeLinear "
     "QLinearLeakyRelu ",
     kMap, 2},
    {" QuickGelu Mish Selu Celu Softsign ", kMap, 3},
    {" DynamicQuantizeLinear HardSigmoid LpNormalization RMSNormalization "
     "SimplifiedLayerNormalization ",
     kMap, 4},
    {" Gelu FastGelu HardSwish LogSoftmax Softmax QLinearSoftmax "
     "SkipSimplifiedLayerNormalization ",
     kMap, 5},
    {" BiasGelu BiasSoftmax ", kMap, 6},
    {" GroupNormalization InstanceNormalization LayerNormalization ", kMap, 7},
    {" SkipLayerNormalization ", kMap, 8},
    {" EmbedLayerNormalization ", kPick, 9},
    {" GatherBlockQuantized ", kPick, 2},
    {" RotaryEmbedding ", kPick, 3},
    {" ArgMax ArgMin GlobalAveragePool GlobalMaxPool QLinearGlobalAveragePool ReduceMax ReduceMean "
     "ReduceMin ReduceProd ReduceSum ",
     kReduce, 1},
    {" ReduceL1 ReduceL2 ReduceLogSumExp ReduceSumSquare ", kReduce, 2},
});

constexpr std::string_view kConvolutions =
    " Conv FusedConv NhwcConv NhwcFusedConv ConvInteger QLinearConv ConvTranspose "
    "QLinearConvTranspose ";
constexpr std::string_view kMatrixProducts =
    " MatMul FusedMatMul TransposeMatMul Gemm FusedGemm MatMulInteger MatMulIntegerToFloat "
    "DynamicQuantizeMatMul QLinearMatMul QGemm MatMulNBits ";

class Counter {
 public:
  Counter(std::string_view type, const OnnxNode& node, Operands& operands)
      : type_(type),
        node_(node),
        operands_(operands),
        input_(At(operands.inputs, 0)),
        output_(At(operands.outputs, 0)),
        is_quantised_(type.starts_with('Q') || type.find("Integer") != type.npos ||
                      type.starts_with("DynamicQuantize")) {}

  std::optional<Work> Count() {
    if (IsIn(kConvolutions, type_)) return Convolution();
    if (IsIn(kMatrixProducts, type_)) return MatrixProduct();
    if (IsIn(" LSTM DynamicQuantizeLSTM ", type_)) return Recurrence(4);
    if (IsIn(" GRU RNN ", type_)) return Recurrence(type_ == "GRU" ? 3 : 1);
    if (IsIn(" Attention QAttention MultiHeadAttention ", type_)) return Attention();
    if (type_ == "GroupQueryAttention") return GroupQueryAttention();
    if (IsIn(" AveragePool MaxPool NhwcMaxPool QLinearAveragePool ", type_)) {
      if (node_.window.empty()) return std::nullopt;
      const double window = Elements({"int64", node_.window});
      return window > 0 ? work::Count(kMap, window, operands_) : std::nullopt;
    }
    return work::Count(kRules, type_, operands_);
  }

 private:
  // The first input after the activations that fits. It lasts until weights are restored.
  const Operand* Later(auto fits) const {
    const std::vector<Operand>& inputs = operands_.inputs;
    if (inputs.empty()) return nullptr;
    const auto found = std::find_if(inputs.begin() + 1, inputs.end(), fits);
    return found == inputs.end() ? nullptr : &*found;
  }

  void RestoreWeights() {
    std::vector<Operand>& inputs = operands_.inputs;
    // These have the scale and zero point of the activations first.
    std::size_t place = type_.starts_with("QLinear") || type_ == "QGemm" ? 3 : 1;
    for (Operand weights : node_.weights) {
      // Weights of another type than the kernel's were converted on loading.
      if (!is_quantised_ && type_ != "MatMulNBits") weights.type = input_.type;
      if (is_quantised_ && ElementBytes(weights.type) != 1) weights.type = "int8";
      place = std::min(place, inputs.size());
      if (Bytes(At(inputs, place)) != Bytes(weights))
        inputs.insert(inputs.begin() + static_cast<std::ptrdiff_t>(place), std::move(weights));
      ++place;
    }
  }

  // `unlisted` is how many weights are not among the inputs.
  std::optional<Work> Product(double multiply_adds, double unlisted = 0) const {
    const double each = is_quantised_ ? 1 : ElementBytes(input_.type);
    return Checked({2 * multiply_adds, Bytes(operands_) + unlisted * each,
                    is_quantised_ ? Arithmetic::kInt8 : ArithmeticOf(input_.type),
                    IsIn(" int32 uint32 int64 uint64 ", input_.type)});
  }

  // The node's, if they can be these before NCHWc filled their channels up to whole blocks.
  Operand WithoutPadding(const Operand& padded) const {
    constexpr double kWidestBlock = 16;
    const Operand& own = At(node_.weights, 0);
    if (own.shape.size() != padded.shape.size()) return padded;
    for (std::ptrdiff_t axis = 0; axis < std::ssize(own.shape); ++axis) {
      const double added = Size(padded, axis) - Size(own, axis);
      if (!(added >= 0 && added < (axis < 2 ? kWidestBlock : 1))) return padded;
    }
    return own;
  }

  // Every weight is used once for each pixel, whatever the layout, groups and strides.
  std::optional<Work> Convolution() {
    const auto are_weights = [&](const Operand& one) {
      // An input with the output's shape is a residual, unless it is in the weights' position.
      return one.shape.size() == input_.shape.size() &&
             (one.shape != output_.shape ||
              (type_ != "NhwcFusedConv" && &one == &operands_.inputs[1]));
    };
    const Operand& walked = type_.ends_with("Transpose") ? input_ : output_;
    if (Later(are_weights) == nullptr) {
      const double channels = Size(At(node_.weights, 0), 0);
      if (channels != Size(walked, 1) && channels != Size(walked, -1)) return std::nullopt;
      RestoreWeights();
      return Product(Elements(walked) / channels * Elements(node_.weights[0]));
    }
    const Operand& weights = *Later(are_weights);
    return Product(Elements(walked) / Size(weights, 0) * Elements(WithoutPadding(weights)));
  }

  // A fused product may have transposed its first operand, moved that one's first axis behind its
  // batch, or both. This is the depth on which all the readings that fit the output agree.
  double FusedDepth() const {
    const std::ptrdiff_t rank = std::ssize(input_.shape);
    if (rank < 2 || rank > std::ssize(output_.shape)) return Size(input_, -1);
    std::optional<double> depth;
    for (const int reading : {0, 1, 2, 3}) {
      Operand read = input_;
      std::vector<std::int64_t>& sizes = read.shape;
      if (reading >= 2) std::rotate(sizes.begin(), sizes.begin() + 1, sizes.end() - 1);
      if (reading % 2 == 1) std::swap(sizes[rank - 2], sizes[rank - 1]);
      bool fits = Size(read, -2) == Size(output_, -2);
      for (std::ptrdiff_t axis = -rank; axis < -2; ++axis)
        fits = fits && (Size(read, axis) == 1 || Size(read, axis) == Size(output_, axis));
      if (fits)
        depth = depth.value_or(Size(read, -1)) == Size(read, -1) ? Size(read, -1) : kUnknown;
    }
    return depth.value_or(kUnknown);
  }

  std::optional<Work> MatrixProduct() {
    double depth = Size(input_, -1);
    if (type_.ends_with("Gemm")) depth = Elements(input_) / Size(output_, 0);
    if (IsIn(" FusedMatMul TransposeMatMul ", type_)) depth = FusedDepth();
    const double multiply_adds = Elements(output_) * depth;
    // Only a plain matrix is ever packed, so its size follows from the others'.
    const double matrix = depth * Size(output_, -1);
    if (type_ == "MatMulNBits") {
      constexpr std::int64_t kInInt8 = 4;
      if (node_.weights.empty() || !node_.accuracy_level) return std::nullopt;
      RestoreWeights();
      is_quantised_ = node_.accuracy_level == kInInt8;
      return Product(multiply_adds);
    }
    const auto is_second = [&](const Operand& one) {
      if (!is_quantised_ && !type_.ends_with("Gemm")) return true;
      return one.shape.size() >= 2 && Size(one, -2) * Size(one, -1) == matrix &&
             (!is_quantised_ || ElementBytes(one.type) == 1);
    };
    if (Later(is_second) != nullptr) return Product(multiply_adds);
    if (Elements(At(node_.weights, 0)) != matrix) return Product(multiply_adds, matrix);
    RestoreWeights();
    return Product(multiply_adds);
  }

  // The gates' products with the input and with the state, for every step.
  std::optional<Work> Recurrence(double gates) {
    const double hidden = Size(output_, -1);
    const double directions = Size(output_, output_.shape.size() == 4 ? 1 : 0);
    const double weights = directions * gates * hidden * (Size(input_, 2) + hidden);
    if (Elements(At(node_.weights, 0)) + Elements(At(node_.weights, 1)) == weights)
      RestoreWeights();
    double unlisted = weights;
    for (std::size_t place = 1; place <= 2; ++place) {
      const Operand& one = At(operands_.inputs, place);
      const bool has_gates = Size(one, is_quantised_ ? 2 : 1) == gates * hidden;
      if (one.shape.size() == 3 && has_gates) unlisted -= Elements(one);
    }
    return Product(Size(input_, 0) * Size(input_, 1) * weights, std::max(unlisted, 0.0));
  }

  // Scores and their weighted sum, with no saving for a mask.
  std::optional<Work> Attention() {
    const Operand& second = At(operands_.inputs, 1);
    const Operand& cache = At(operands_.outputs, 1);
    if (type_ == "MultiHeadAttention" || second.shape.size() >= 3) {
      if (input_.shape.size() > 4 || second.shape.size() > 4) return std::nullopt;
      const double keys = cache.shape.size() == 4 ? Size(cache, 2) : Size(second, -2);
      return Product(keys * (Elements(input_) + Elements(output_)));
    }
    // This kind projects its input to queries, keys and values first.
    const bool is_packed = second.shape.size() != 2 || Size(second, 0) != Size(input_, 2);
    const double values = Size(output_, 2);
    double columns = is_packed ? 3 * values : Size(second, 1);
    if (is_packed && second.shape.size() == 1 && second.type == output_.type)
      columns = Size(second, 0);
    const double matrix = Size(input_, 2) * columns;
    const double keys = cache.shape.size() == 5 ? Size(cache, 3) : Size(input_, 1);
    const double each_token = matrix + keys * (columns + values) / 2;
    const bool has_own = is_packed && Elements(At(node_.weights, 0)) == matrix;
    if (has_own) RestoreWeights();
    return Product(Size(input_, 0) * Size(input_, 1) * each_token,
                   is_packed && !has_own ? matrix : 0);
  }

  // Each query scores and sums the keys up to its own. The cache is read once, as far as it is
  // full, and is also written anew unless its input and its output are one buffer.
  std::optional<Work> GroupQueryAttention() const {
    const Operand& present = At(operands_.outputs, 1);
    const Operand* const past = Later([](const Operand& one) { return one.shape.size() == 4; });
    const double queries = Size(input_, 1);
    const double room = Size(present, 2);
    const bool is_in_place = past != nullptr && past->shape == present.shape;
    const double keys = is_in_place ? node_.keys.value_or(kUnknown) : room;
    const double each_key = 2 * Bytes(present) / room;
    const double written = is_in_place ? queries : keys;
    return Checked({4 * Elements(output_) * (keys - (queries - 1) / 2),
                    Bytes(input_) + Bytes(output_) + each_key * (keys - queries + written),
                    ArithmeticOf(input_.type)});
  }

  std::string_view type_;
  const OnnxNode& node_;
  Operands& operands_;
  Operand input_;  // A copy, as the inputs grow.
  const Operand& output_;
  bool is_quantised_;
};

}  // namespace

void CountOnnx(std::string_view type, const OnnxNode& node, Operands& operands) {
  operands.work = Counter(type, node, operands).Count();
}

}  // namespace opmeter::work
