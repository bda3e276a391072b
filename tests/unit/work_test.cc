#include "core/profile/work.h"

#include <gmock/gmock.h>

#include "formats/onnxruntime/work.h"
#include "profiles.h"
#include "report/json.h"
#include "report/roofline/table.h"
#include "runtimes/litert/desk/operands.h"

namespace opmeter::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Tensors = std::vector<Operand>;

Operand Floats(Shape shape) { return {"float32", std::move(shape)}; }
Operand Octets(Shape shape) { return {"uint8", std::move(shape)}; }

// An operator with no count has -1 for each amount.
constexpr Work kNone = {-1, -1};

Work Onnx(std::string_view type, Tensors inputs, Tensors outputs, const work::OnnxNode& node = {}) {
  Operands operands{.inputs = std::move(inputs), .outputs = std::move(outputs)};
  work::CountOnnx(type, node, operands);
  return operands.work.value_or(kNone);
}

Work Tflite(const std::string& type, std::string_view kernel, Tensors inputs, Operand output) {
  const Operands operands{.inputs = std::move(inputs), .outputs = {std::move(output)}};
  return tflite::CountWork({.type = type}, kernel, operands).value_or(kNone);
}

TEST(Work, AConvolutionCountsItsGroupsAndNotItsBias) {
  const Work work = Onnx("Conv", {Floats({2, 6, 9, 9}), Floats({8, 3, 3, 3}), Floats({8})},
                         {Floats({2, 8, 4, 4})});
  EXPECT_EQ(work.flops, 2 * 256 * 27);
  EXPECT_EQ(work.bytes, 4 * (972 + 216 + 8 + 256));
}

TEST(Work, ATransposedConvolutionWalksItsInput) {
  EXPECT_EQ(
      Onnx("ConvTranspose", {Floats({1, 6, 5, 5}), Floats({6, 4, 2, 2})}, {Floats({1, 4, 10, 10})})
          .flops,
      2 * 25 * 96);
}

TEST(Work, PaddedChannelsAreNotWorkWhereTheModelIsKnown) {
  const Tensors inputs = {Floats({1, 16, 5, 5}), Floats({16, 16, 1, 1})};
  const Tensors outputs = {Floats({1, 16, 5, 5})};
  EXPECT_EQ(Onnx("Conv", inputs, outputs).flops, 2 * 25 * 256);
  EXPECT_EQ(Onnx("Conv", inputs, outputs, {{Floats({10, 8, 1, 1})}}).flops, 2 * 25 * 80);
}

TEST(Work, PackedFiltersNeedTheModel) {
  const Tensors inputs = {Octets({1, 7, 7, 3}), Floats({}), Octets({}), Floats({}), Octets({})};
  const Tensors outputs = {Octets({1, 5, 5, 8})};
  EXPECT_EQ(Onnx("QLinearConv", inputs, outputs).flops, kNone.flops);
  const Work work = Onnx("QLinearConv", inputs, outputs, {{Octets({8, 3, 3, 3})}});
  EXPECT_EQ(work.flops, 2 * 200 * 27);
  EXPECT_EQ(work.arithmetic, Arithmetic::kInt8);
}

TEST(Work, APackedMatrixIsCountedAsIfItWereListed) {
  for (const Tensors& inputs : {Tensors{Floats({2, 3, 5})}, {Floats({2, 3, 5}), Floats({5, 7})}}) {
    const Work work = Onnx("MatMul", inputs, {Floats({2, 3, 7})});
    EXPECT_EQ(work.flops, 2 * 42 * 5);
    EXPECT_EQ(work.bytes, 4 * (30 + 35 + 42));
  }
  EXPECT_EQ(Onnx("DynamicQuantizeMatMul", {Floats({3, 5}), Floats({})}, {Floats({3, 7})}).bytes,
            4 * (15 + 1 + 21) + 35);
}

TEST(Work, AProductFindsItsDepthWhateverIsTransposed) {
  EXPECT_EQ(Onnx("Gemm", {Floats({5, 3}), Floats({7, 5})}, {Floats({3, 7})}).flops, 2 * 21 * 5);
  EXPECT_EQ(Onnx("FusedMatMul", {Floats({2, 5, 3}), Floats({2, 5, 7})}, {Floats({2, 3, 7})}).flops,
            2 * 42 * 5);
  EXPECT_EQ(Onnx("MatMul", {Floats({5}), Floats({5})}, {Floats({})}).flops, 2 * 5);
}

TEST(Work, ARecurrenceCountsEveryGateAndStep) {
  EXPECT_EQ(Onnx("LSTM", {Floats({10, 2, 6})}, {Floats({10, 2, 2, 4})}).flops,
            2 * 20 * 2 * 4 * 4 * (6 + 4));
}

TEST(Work, AttentionCountsItsScoresAndTheirSum) {
  const Operand queries = Floats({1, 4, 32});
  const Operand keys = Floats({1, 9, 32});
  EXPECT_EQ(Onnx("MultiHeadAttention", {queries, keys, keys}, {queries}).flops, 2 * 2 * 4 * 9 * 32);
  EXPECT_EQ(Onnx("Attention", {queries, Floats({96})}, {queries}).flops,
            2 * (4 * 32 * 96 + 2 * 4 * 4 * 32));
}

TEST(Work, ALookUpReadsOnlyWhatItPicks) {
  EXPECT_EQ(Onnx("Gather", {Floats({30000, 8}), {"int64", {3}}}, {Floats({3, 8})}).bytes,
            4 * 24 + 8 * 3 + 4 * 24);
}

TEST(Work, ViewsAndIndicesAreNoArithmetic) {
  EXPECT_EQ(Onnx("Reshape", {Floats({6})}, {Floats({2, 3})}).bytes, 0);
  const Operand indices = {"int64", {4}};
  EXPECT_EQ(Onnx("Add", {indices, indices}, {indices}).flops, 0);
  EXPECT_EQ(Onnx("Add", {Floats({4}), Floats({})}, {Floats({4})}).flops, 4);
}

TEST(Work, WhatIsNotKnownIsNotGuessed) {
  const Operand one = Floats({1, 1, 4, 4});
  EXPECT_EQ(Onnx("MyOwnOperator", {one}, {one}).flops, kNone.flops);
  EXPECT_EQ(Onnx("MaxPool", {one}, {one}).flops, kNone.flops);
  EXPECT_EQ(Onnx("MaxPool", {one}, {one}, {.window = {3, 3}}).flops, 16 * 9);
  EXPECT_EQ(Onnx("Concat", {{"string", {2}}}, {{"string", {2}}}).flops, kNone.flops);
  for (const char* type : {"Conv", "MatMul", "FusedMatMul", "Gemm", "LSTM", "Attention", "Add"}) {
    for (const Operand& bad : {Floats({2, -1}), Floats({1LL << 61, 1LL << 61})})
      EXPECT_EQ(Onnx(type, {bad, bad}, {bad}).flops, kNone.flops) << type;
    EXPECT_EQ(Onnx(type, {}, {}).flops, kNone.flops) << type;
  }
}

TEST(Work, TfliteHasItsOwnLayouts) {
  const Operand image = Floats({1, 5, 5, 6});
  EXPECT_EQ(Tflite("DEPTHWISE_CONV_2D", "", {image, Floats({1, 3, 3, 6})}, image).flops,
            2 * 150 * 9);
  EXPECT_EQ(Tflite("TRANSPOSE_CONV", "", {{"int32", {4}}, Floats({4, 2, 2, 6}), image},
                   Floats({1, 10, 10, 4}))
                .flops,
            2 * 25 * 96);
  EXPECT_EQ(
      Tflite("BATCH_MATMUL", "", {Floats({2, 5, 3}), Floats({2, 5, 7})}, Floats({2, 3, 7})).flops,
      2 * 42 * 5);
}

TEST(Work, XnnpacksKernelSaysWhatItComputesIn) {
  const auto by = [](std::string_view kernel) {
    return Tflite("FULLY_CONNECTED", kernel, {Floats({3, 5}), {"int8", {7, 5}}}, Floats({3, 7}));
  };
  EXPECT_EQ(by("Fully Connected (NC, QD8, F32, QC8W) GEMM").arithmetic, Arithmetic::kInt8);
  EXPECT_EQ(by("Fully Connected (NC, F32, QC8W) GEMM").arithmetic, Arithmetic::kFloat32);
  EXPECT_EQ(by("Convolution (NCHW, F32) SPMM").flops, kNone.flops);
}

// One operator of 100 µs, under a roof of 1,000 FLOPs and 100 bytes a microsecond.
Profile WithRoof(const Work& work) {
  Profile profile = *Parse(FileOf({NodeEvent("a", "Sin", 0, 100), RunEvent(0, 100)}));
  profile.operators.front().operands.at(0).work = work;
  profile.measurement = {.latencies = {100us},
                         .calibration = {.idle_op = 1us},
                         .roof = Roof{1, "AVX2", {{Arithmetic::kFloat32, 1e9}}, {{1024, 1e8}}}};
  return profile;
}

Summary TableOf(const Profile& profile) {
  return *Summarise(profile, {0, {{Grouping::kRoofline, 5}}});
}

Summary TableUnderRoof(const Work& work) { return TableOf(WithRoof(work)); }

std::optional<Standing> StandingOf(const Summary& summary) {
  return summary.operators.at(0).cost.value_or(OperatorCost()).standing;
}

TEST(Roofline, TheSlowerOfArithmeticAndMemoryIsTheBound) {
  using testing::DoubleEq, testing::FieldsAre, testing::Optional;
  EXPECT_THAT(StandingOf(TableUnderRoof({75'000, 2'500})),
              Optional(FieldsAre(Bound::kCompute, DoubleEq(0.75), 25us, false)));
  EXPECT_THAT(StandingOf(TableUnderRoof({10'000, 2'500})),
              Optional(FieldsAre(Bound::kMemory, DoubleEq(0.25), 75us, false)));
  EXPECT_THAT(StandingOf(TableUnderRoof({500, 10})),
              Optional(FieldsAre(Bound::kDispatch, DoubleEq(0.005), 99'500ns, false)));
}

TEST(Roofline, NoRoofStandsInForOneThatWasNotMeasured) {
  EXPECT_EQ(StandingOf(TableUnderRoof({75'000, 2'500, Arithmetic::kFloat16})), std::nullopt);
  Profile elsewhere = WithRoof({75'000, 2'500});
  elsewhere.operators.front().backend = "OpenVINO";
  EXPECT_EQ(StandingOf(TableOf(elsewhere)), std::nullopt);
}

TEST(Roofline, AnOutputThatCanBeWrittenInPlaceCostsNothing) {
  const auto share = [](const Operand& output) {
    Profile profile = WithRoof({1'000, 8'000});
    Operands& operands = profile.operators.front().operands.at(0);
    operands.inputs = {Floats({1'000})};
    operands.outputs = {output};
    return StandingOf(TableOf(profile)).value_or(Standing()).roof_share;
  };
  EXPECT_DOUBLE_EQ(share(Floats({1'000})), 0.4);
  EXPECT_DOUBLE_EQ(share({"int32", {1'000}}), 0.8);
}

TEST(Roofline, ATimeThatIsNearlyAllTheProfilersGivesNoRate) {
  const auto corrected = [](const Work& work) {
    Profile profile = WithRoof(work);
    profile.measurement = {.latencies = {2us},
                           .reference_latencies = {2us},
                           .calibration = {.idle_op = 1us, .idle_op_as_profiled = 99us},
                           .roof = profile.measurement.value_or(Measurement()).roof};
    return TableOf(profile).operators.at(0).cost.value_or(OperatorCost());
  };
  const OperatorCost cost = corrected({9'000, 100});
  EXPECT_EQ(cost.work.flops, 9'000);
  EXPECT_EQ(cost.flops_per_second, std::nullopt);
  EXPECT_EQ(cost.standing, std::nullopt);
  EXPECT_EQ(corrected({500, 10}).standing.value_or(Standing()).bound, Bound::kDispatch);
}

TEST(Roofline, AnOperatorAboveTheRoofIsShownThere) {
  const Summary above = TableUnderRoof({150'000, 2'500});
  const std::string table = RenderRoofline(above, above.tables.at(0), {});
  EXPECT_THAT(table, testing::ContainsRegex("150% compute +\\? Sin"));
  EXPECT_THAT(table, HasSubstr("above the roof"));
  EXPECT_THAT(RenderJson({&above, 1}), testing::ContainsRegex("\"headroom_ns\": ?null"));
  const Summary under = TableUnderRoof({75'000, 2'500});
  EXPECT_THAT(RenderRoofline(under, under.tables.at(0), {}), testing::Not(HasSubstr("?")));
}

}  // namespace
}  // namespace opmeter::test
