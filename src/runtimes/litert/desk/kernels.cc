#include "runtimes/litert/desk/kernels.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

namespace opmeter::tflite {

struct DelegateKernel::Rule {
  std::string_view words;   // Tags, in lower case and with nothing but letters.
  std::string_view usual;   // Node types.
  std::string_view rarely;  // Node types that a rewrite can turn into it.
  bool may_be_inserted = false;
};

namespace {

constexpr std::string_view kClamps = " RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 ";
constexpr std::string_view kReshapes = " RESHAPE EXPAND_DIMS SQUEEZE ";
constexpr std::string_view kPointwise =
    " ABS ADD CEIL COS DEQUANTIZE DIV ELU EXP FLOOR GELU HARD_SWISH LEAKY_RELU LOG LOGISTIC "
    "MAXIMUM MINIMUM MUL NEG PRELU QUANTIZE RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SIN "
    "SQRT SQUARE SQUARED_DIFFERENCE SUB TANH ";

constexpr auto kRules = std::to_array<DelegateKernel::Rule>({
    {" convolution convolutionx convolutionwinograd ", " CONV_2D ",
     " DEPTHWISE_CONV_2D FULLY_CONNECTED BATCH_MATMUL "},
    {" depthwise depthwiseconv depthwiseconvx depthwiseconvolution ", " DEPTHWISE_CONV_2D ",
     " CONV_2D "},
    {" fullyconnected dynamicfullyconnected ", " FULLY_CONNECTED CONV_2D ", " BATCH_MATMUL "},
    {" batchmatrixmultiply batchedmatmul ", " BATCH_MATMUL ", " FULLY_CONNECTED "},
    {" deconvolution convolutiontransposed ", " TRANSPOSE_CONV Convolution2DTransposeBias "},
    {" maxpooling argmaxpooling ", " MAX_POOL_2D MaxPoolingWithArgmax2D "},
    {" averagepooling ", " AVERAGE_POOL_2D ", " MEAN "},
    {" poolingd ", " MAX_POOL_2D AVERAGE_POOL_2D MaxPoolingWithArgmax2D "},
    {" unpooling maxunpooling ", " MaxUnpooling2D "},
    {" mean meansquared reducemean ", " MEAN ", " SUM AVERAGE_POOL_2D "},
    {" sum reducesum ", " SUM ", " MEAN "},
    {" reducemax reducemaximum ", " REDUCE_MAX "},
    {" reducemin reduceminimum ", " REDUCE_MIN "},
    {" normalize ", " MEAN SUM "},
    {" softmax ", " SOFTMAX "},
    {" resizebilinear resize ", " RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR "},
    {" constantpad pad ", " PAD PADV2 MIRROR_PAD "},
    {" depthtospace ", " DEPTH_TO_SPACE "},
    {" spacetodepth ", " SPACE_TO_DEPTH "},
    {" slice ", " SLICE STRIDED_SLICE "},
    {" concat ", " CONCATENATION PACK "},
    {" split ", " SPLIT SPLIT_V UNPACK "},
    {" copy ", " CONCATENATION SPLIT RESHAPE EXPAND_DIMS READ_VARIABLE ASSIGN_VARIABLE ",
     kPointwise, true},
    {" staticreshape staticexpanddims fusedims splitdims reshape ", kReshapes, " TRANSPOSE ", true},
    {" transpose ", " TRANSPOSE ", " ", true},
    {" convert cast quantizeanddequantize ", " QUANTIZE DEQUANTIZE CAST ", " ", true},
    {" packlh ", " ", " ", true},
    {" clamp relu ", " RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 MAXIMUM MINIMUM ", " LEAKY_RELU "},
    {" add ", " ADD ", " SUB "},
    {" subtract sub ", " SUB ", " ADD "},
    {" multiply mul ", " MUL ", " DIV "},
    {" divide div ", " DIV "},
    {" square ", " SQUARE MUL "},
    {" squareddifference squareddiff ", " SQUARED_DIFFERENCE "},
    {" maximum ", " MAXIMUM "},
    {" minimum ", " MINIMUM "},
    {" prelu ", " PRELU "},
    {" abs ", " ABS "},
    {" bankdersrounding bankersrounding round ", " ROUND "},
    {" ceiling ceil ", " CEIL "},
    {" cosine cos ", " COS "},
    {" elu ", " ELU "},
    {" exp ", " EXP "},
    {" floor ", " FLOOR "},
    {" gelu approxgelu ", " GELU "},
    {" hardswish ", " HARD_SWISH "},
    {" leakyrelu ", " LEAKY_RELU "},
    {" log ", " LOG "},
    {" negate neg ", " NEG "},
    {" reciprocalsquareroot rsqrt ", " RSQRT "},
    {" sigmoid ", " LOGISTIC "},
    {" sine sin ", " SIN "},
    {" squareroot sqrt ", " SQRT "},
    {" tanh ", " TANH "},
    // Older versions use these names for every elementwise operator, and newer versions for a
    // lookup table of quantised values.
    {" unaryelementwise binaryelementwise ", kPointwise},
});

std::string WordOf(std::string_view tag) {
  if (tag.ends_with("DWConv") || tag.ends_with("VMulCAddC")) return "depthwise";
  std::string word;
  for (const unsigned char c : tag.substr(0, tag.find_first_of("(-:"))) {
    if (std::isalpha(c) != 0) word += static_cast<char>(std::tolower(c));
  }
  return word;
}

// A delegate may expand these to any operators.
bool IsOpaque(const Node& node) {
  const auto is_lower = [](unsigned char c) { return std::islower(c) != 0; };
  return node.type == "STABLEHLO_COMPOSITE" || std::ranges::any_of(node.type, is_lower);
}

bool IsOneByOne(const Node& convolution, const Graph& graph) {
  if (convolution.inputs.size() < 2) return true;
  const auto weights = graph.constants.find(convolution.inputs[1]);
  return weights == graph.constants.end() || weights->second.size() != 4 ||
         (weights->second[1] == 1 && weights->second[2] == 1);
}

}  // namespace

DelegateKernel::DelegateKernel(std::string_view tag) {
  const std::string word = WordOf(tag);
  const auto* rule =
      std::ranges::find_if(kRules, [&](const Rule& r) { return IsIn(r.words, word); });
  if (rule != kRules.end()) rule_ = rule;
}

Cost DelegateKernel::AsNode(const Node& node, const Graph& graph) const {
  if (rule_ == nullptr) return kUnfamiliar;
  if (node.type == "CONV_2D" && IsIn(rule_->words, "fullyconnected") && !IsOneByOne(node, graph))
    return kImpossible;
  if (IsIn(rule_->usual, node.type)) return kExpected;
  if (IsIn(rule_->rarely, node.type)) return 2 * kPlausible;
  return IsOpaque(node) ? kUnfamiliar : kImpossible;
}

Cost DelegateKernel::AsRestOf(const Node& node) const {
  if (node.has_activation && rule_ != nullptr && IsIn(rule_->words, "clamp")) return kExpected;
  return node.type == "STABLEHLO_COMPOSITE" || node.type.starts_with("odml.") ? 2 * kPlausible
                                                                              : kImpossible;
}

bool DelegateKernel::MayBeInserted() const { return rule_ != nullptr && rule_->may_be_inserted; }

bool DelegateKernel::Reorders() const { return rule_ != nullptr && IsIn(rule_->words, "packlh"); }

Cost WithoutKernel(const Node& node, const Node* producer) {
  constexpr std::string_view kClamping =
      " AVERAGE_POOL_2D CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED MAX_POOL_2D TRANSPOSE_CONV RELU "
      "RELU6 RELU_0_TO_1 RELU_N1_TO_1 ";
  if (IsIn(kClamps, node.type) && producer != nullptr && IsIn(kClamping, producer->type))
    return kExpected;
  if (IsIn(" VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE ", node.type)) return kExpected;
  const bool is_light = IsIn(kPointwise, node.type) || IsIn(kReshapes, node.type) ||
                        IsIn(" PAD PADV2 TRANSPOSE CAST ", node.type);
  return is_light ? kPlausible : kUnexplained;
}

}  // namespace opmeter::tflite
