#include "runtimes/onnxruntime/desk/link/fusions.h"

#include <algorithm>

#include "core/graph/source_graph.h"
#include "formats/onnxruntime/operators.h"

namespace opmeter::link {
namespace {

using Types = Fusion::Types;

struct Rule {
  Types executed;
  Types cores;
  Types before;
  Types after;
};

bool Has(const Types& types, std::string_view type) {
  return std::ranges::find(types, type) != types.end();
}

std::vector<Rule> MakeRules() {
  const Types epilogue = {
      "Add", "BatchNormalization", "Cast", "Clip",    "HardSigmoid", "HardSwish", "LeakyRelu",
      "Mul", "QuantizeLinear",     "Relu", "Sigmoid", "Sum",         "Tanh"};
  // Between two convolutions, a channels-last model's pair of Transposes cancels out.
  Types conv_epilogue = epilogue;
  conv_epilogue.emplace_back("Transpose");
  const Types prologue = {"Cast", "DequantizeLinear", "DynamicQuantizeLinear", "Pad", "Transpose"};
  const Types gelu = {"Add", "Cast", "Div", "Erf", "Mul", "Pow", "Sigmoid", "Tanh"};
  const Types norm = {"Add", "Cast", "Div", "Mul", "Pow", "ReduceMean", "Sqrt", "Sub"};
  const Types attention = {"Add", "Div", "MatMul", "Mul", "Reshape", "Transpose", "Where"};
  return {
      {{"Conv", "FusedConv", "NhwcConv", "NhwcFusedConv", "QLinearConv"},
       {"Conv"},
       prologue,
       conv_epilogue},
      {{"Gemm", "FusedGemm", "QGemm", "QLinearMatMul"}, {"Gemm", "MatMul"}, prologue, epilogue},
      {{"FusedMatMul"}, {"MatMul"}, {"Cast", "Div", "Mul", "Transpose"}, {"Div", "Mul"}},
      {{"DynamicQuantizeMatMul", "MatMulIntegerToFloat", "MatMulNBits"},
       {"MatMulInteger", "MatMul"},
       prologue,
       {"Add", "Cast", "Mul"}},
      {{"BiasGelu", "Gelu"}, {"Gelu", "Erf"}, gelu, gelu},
      {{"FastGelu"}, {"Gelu", "Tanh"}, gelu, gelu},
      {{"QuickGelu"}, {"Sigmoid"}, {"Mul"}, {"Mul"}},
      {{"LayerNormalization", "SimplifiedLayerNormalization", "SkipLayerNormalization",
        "SkipSimplifiedLayerNormalization", "EmbedLayerNormalization"},
       {"LayerNormalization", "Sqrt"},
       norm,
       norm},
      {{"Attention", "MultiHeadAttention", "QAttention"}, {"Softmax"}, attention, attention},
      {{"BiasSoftmax"}, {"Softmax"}, {"Add"}, {}},
      {{"MaxPool", "NhwcMaxPool"}, {"MaxPool"}, {"DequantizeLinear", "Pad"}, {"QuantizeLinear"}},
      {{"AveragePool"}, {"AveragePool"}, {"Pad"}, {}},
      {{"Upsample"}, {"Resize"}, {}, {}},
      {{"Split"}, {"Gather", "Slice", "Split"}, {}, {}},
      {{"Reshape"}, {"Flatten", "Squeeze", "Transpose", "Unsqueeze", "Reshape"}, {}, {}},
  };
}

const Rule& RuleFor(std::string_view type) {
  static const std::vector<Rule> kRules = MakeRules();
  static const Rule kQuantised = {{}, {}, {"DequantizeLinear"}, {"Clip", "QuantizeLinear", "Relu"}};
  static const Rule kPlain;
  for (const Rule& rule : kRules) {
    if (Has(rule.executed, type)) return rule;
  }
  return type.starts_with("QLinear") ? kQuantised : kPlain;
}

}  // namespace

Fusion::Fusion(std::string_view type) : cores_{type} {
  constexpr std::string_view kQuantised = "QLinear";
  const Rule& rule = RuleFor(type);
  if (type.starts_with(kQuantised)) cores_.push_back(type.substr(kQuantised.size()));
  cores_.insert(cores_.end(), rule.cores.begin(), rule.cores.end());
  before_ = &rule.before;
  after_ = &rule.after;
  adds_residual_ = Has(rule.after, "Sum");
}

bool Fusion::MayHaveCore(std::string_view type) const { return Has(cores_, type); }

bool Fusion::MayAbsorbBefore(std::string_view type) const {
  return DoesNothing(type) || Has(*before_, type);
}

bool Fusion::MayAbsorbAfter(std::string_view type) const {
  return DoesNothing(type) || Has(*after_, type);
}

bool IsProduct(std::string_view type) {
  return type.starts_with("Conv") || type.starts_with("MatMul") || type == "Gemm";
}

bool IsFromExpansion(std::string_view name) {
  return name.starts_with("_inlfunc_") || name.starts_with("_if_");
}

bool MayBeInserted(std::string_view type) {
  static const Types kTypes = {"Cast",    "DequantizeLinear", "QuantizeLinear", "Reshape",
                               "Squeeze", "Transpose",        "Unsqueeze"};
  return IsRuntimesOwn(type) || Has(kTypes, type);
}

bool LooksInserted(std::string_view name, std::string_view type) {
  if (type == "Cast") return name.starts_with("Inserted");
  if (name.ends_with("_new_reshape")) return false;  // Merged with one of the model's own.
  if (type == "Reshape" && name.starts_with("gemm_")) return true;
  if (type == "Reshape" || type == "Transpose") {
    return name.starts_with(type) &&
           (name == type || name.substr(type.size()).starts_with("_token_"));
  }
  return IsRuntimesOwn(type);
}

}  // namespace opmeter::link
