#include "analysis/family.h"

#include <gtest/gtest.h>

#include <map>
#include <vector>

#include "formats/formats.h"

namespace opmeter {
namespace {

std::string_view FamilyIn(std::string_view format, std::string_view type) {
  return FamilyOf(TraitsOf(format).families, type);
}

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
    for (const std::string_view type : members) EXPECT_EQ(FamilyIn("chrome", type), family) << type;
  }
}

TEST(Family, SomeTypesMeanWhatTheirRuntimeMeans) {
  EXPECT_EQ(FamilyIn("tensorrt", "NoOp"), "data movement");
  EXPECT_EQ(FamilyIn("tensorflow", "NoOp"), "control flow");
  EXPECT_EQ(FamilyIn("onnxruntime", "Sum"), "elementwise");
  EXPECT_EQ(FamilyIn("tensorflow", "Sum"), "reduction");
  EXPECT_EQ(FamilyIn("onnxruntime", "Max"), "elementwise");
  EXPECT_EQ(FamilyIn("tensorflow", "Max"), "reduction");
  EXPECT_EQ(FamilyIn("xspace", "Max"), "reduction");
  EXPECT_EQ(FamilyIn("xspace", "max"), "elementwise");
  EXPECT_EQ(FamilyIn("kineto", "aten::select"), "data movement");
  EXPECT_EQ(FamilyIn("tflite", "SELECT"), "elementwise");
  EXPECT_EQ(FamilyIn("kineto", "aten::resize_"), "data movement");
  EXPECT_EQ(FamilyIn("onnxruntime", "Resize"), "resize");
  EXPECT_EQ(FamilyIn("kineto", "All2All_Pooled_Wait"), "other");
  EXPECT_EQ(FamilyIn("kineto", "AddmmBackward0"), "matmul");
  EXPECT_EQ(FamilyIn("xspace", "CollectiveReduce"), "other");
  EXPECT_EQ(FamilyIn("tflite", "Convert (NC, F32, QD8)"), "quantisation");
  EXPECT_EQ(FamilyIn("tflite", "Convert (NC, F16, F32)"), "data movement");
}

TEST(Family, AFusionGoesByItsHeaviestNamedInstruction) {
  EXPECT_EQ(FamilyIn("xspace", "wrapped_tanh"), "activation");
  EXPECT_EQ(FamilyIn("xspace", "broadcast_add_fusion"), "elementwise");
  EXPECT_EQ(FamilyIn("xspace", "input_slice_reduce_fusion"), "reduction");
  EXPECT_EQ(FamilyIn("xspace", "loop_transpose_fusion"), "data movement");
  EXPECT_EQ(FamilyIn("xspace", "gemm_fusion_dot"), "matmul");
  for (const char* unnamed : {"fusion", "loop_fusion", "input_fusion", "ynn_fusion"}) {
    EXPECT_EQ(FamilyIn("xspace", unnamed), "other") << unnamed;
  }
  EXPECT_EQ(FamilyIn("tensorrt", "kgen"), "other");
  EXPECT_EQ(FamilyIn("openvino", "Subgraph"), "other");
}

}  // namespace
}  // namespace opmeter
