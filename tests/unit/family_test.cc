#include "analysis/family.h"

#include <gtest/gtest.h>

#include <map>
#include <vector>

namespace opmeter {
namespace {

TEST(Family, ReadsTheSameForEveryRuntime) {
  const std::map<std::string_view, std::vector<std::string_view>> types = {
      {"convolution",
       {"Conv", "FusedConv", "ConvInteger", "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV",
        "_FusedConv2D", "Convolution (NHWC, F32) IGEMM", "CaskConvolution", "GroupConvolution",
        "gpu:Conv2D", "QuantizedConv2D"}},
      {"matmul",
       {"Gemm", "DynamicQuantizeMatMul", "FULLY_CONNECTED", "Fully Connected (NC, QS8) GEMM",
        "BatchMatMulV2"}},
      {"attention", {"MultiHeadAttention", "ScaledDotProductAttention"}},
      {"normalisation", {"SkipLayerNormalization", "FusedBatchNormV3", "MVN"}},
      {"elementwise", {"Add", "ADD", "AddV2", "Eltwise", "Multiply (ND)"}},
      {"activation", {"BiasGelu", "Relu6", "HARD_SWISH", "LOGISTIC"}},
      {"pooling", {"GlobalAveragePool", "MAX_POOL_2D", "Max Pooling (NHWC, F32)"}},
      {"reduction", {"ReduceMean", "MEAN"}},
      {"data movement",
       {"ReorderInput", "Transpose", "CONCATENATION", "Reformat", "Convert", "Copy (NC, X32)",
        "PAD"}},
      {"quantisation", {"DequantizeLinear", "QUANTIZE", "FakeQuantize"}},
      {"control flow", {"If", "WHILE"}},
      {"other", {"STFT", "TfLiteXNNPackDelegate"}},
      {"unknown", {"", "<>"}}};
  for (const auto& [family, members] : types) {
    for (const std::string_view type : members) EXPECT_EQ(FamilyOf(type), family) << type;
  }
}

}  // namespace
}  // namespace opmeter
