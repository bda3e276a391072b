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
    for (const std::string_view type : members) EXPECT_EQ(FamilyOf("chrome", type), family) << type;
  }
}

TEST(Family, SomeTypesMeanWhatTheirRuntimeMeans) {
  EXPECT_EQ(FamilyOf("tensorrt", "NoOp"), "data movement");
  EXPECT_EQ(FamilyOf("tensorflow", "NoOp"), "control flow");
  EXPECT_EQ(FamilyOf("onnxruntime", "Sum"), "elementwise");
  EXPECT_EQ(FamilyOf("tensorflow", "Sum"), "reduction");
  EXPECT_EQ(FamilyOf("onnxruntime", "Max"), "elementwise");
  EXPECT_EQ(FamilyOf("tensorflow", "Max"), "reduction");
  EXPECT_EQ(FamilyOf("xspace", "Max"), "reduction");
  EXPECT_EQ(FamilyOf("xspace", "max"), "elementwise");
  EXPECT_EQ(FamilyOf("kineto", "aten::select"), "data movement");
  EXPECT_EQ(FamilyOf("tflite", "SELECT"), "elementwise");
  EXPECT_EQ(FamilyOf("kineto", "aten::resize_"), "data movement");
  EXPECT_EQ(FamilyOf("onnxruntime", "Resize"), "resize");
  EXPECT_EQ(FamilyOf("kineto", "All2All_Pooled_Wait"), "other");
  EXPECT_EQ(FamilyOf("kineto", "AddmmBackward0"), "matmul");
  EXPECT_EQ(FamilyOf("xspace", "CollectiveReduce"), "other");
  EXPECT_EQ(FamilyOf("tflite", "Convert (NC, F32, QD8)"), "quantisation");
  EXPECT_EQ(FamilyOf("tflite", "Convert (NC, F16, F32)"), "data movement");
}

TEST(Family, AFusionGoesByItsHeaviestNamedInstruction) {
  EXPECT_EQ(FamilyOf("xspace", "wrapped_tanh"), "activation");
  EXPECT_EQ(FamilyOf("xspace", "broadcast_add_fusion"), "elementwise");
  EXPECT_EQ(FamilyOf("xspace", "input_slice_reduce_fusion"), "reduction");
  EXPECT_EQ(FamilyOf("xspace", "loop_transpose_fusion"), "data movement");
  EXPECT_EQ(FamilyOf("xspace", "gemm_fusion_dot"), "matmul");
  for (const char* unnamed : {"fusion", "loop_fusion", "input_fusion", "ynn_fusion"}) {
    EXPECT_EQ(FamilyOf("xspace", unnamed), "other") << unnamed;
  }
  EXPECT_EQ(FamilyOf("tensorrt", "kgen"), "other");
  EXPECT_EQ(FamilyOf("openvino", "Subgraph"), "other");
}

}  // namespace
}  // namespace opmeter
