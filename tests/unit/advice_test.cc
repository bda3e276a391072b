#include <gmock/gmock.h>

#include "analysis/compare/quantisation.h"
#include "profiles.h"
#include "report/compare/words.h"
#include "runtimes/driver.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

Comparison Quantised(const SourceNode& node, const std::vector<std::string>& became) {
  Comparison comparison{.whole = {1ms, 3ms}};
  for (SideFacts& side : comparison.sides) side.source = test::SourceOf("onnxruntime");
  comparison.groups.push_back({.types = {std::vector{node.type}, became},
                               .nodes = {std::vector{node}, {node}},
                               .by = MatchedBy::kTensor,
                               .times = {1ms, 3ms}});
  return comparison;
}

TEST(Advice, AGemmIsExcludedUnderBothOfItsNames) {
  Comparison comparison = Quantised({"fc", "Gemm"}, {"DynamicQuantizeMatMul"});
  AdviseOnQuantisation(false, comparison);
  EXPECT_THAT(NodesToExclude(*comparison.advice), ElementsAre("fc", "fc_MatMul"));
  EXPECT_EQ(comparison.advice->gain, 2ms);
  EXPECT_EQ(comparison.advice->exclusions[0].cause, QuantisationCause::kNoDotProducts);
  EXPECT_TRUE(comparison.warnings.empty());
}

TEST(Advice, ANodeThatGoesByItsOutputNeedsAName) {
  Comparison comparison =
      Quantised({.name = "t", .type = "Conv", .outputs = {"t"}}, {"ConvInteger"});
  AdviseOnQuantisation(true, comparison);
  EXPECT_EQ(comparison.warnings.at(0).code, "unnamed_nodes");
}

TEST(Advice, ANodeThatIsExcludedAlreadyIsNotNamedAgain) {
  for (const bool is_quantised : {false, true}) {
    Comparison comparison = Quantised({"c", "Conv"}, {"DequantizeLinear", "Conv"});
    comparison.groups[0].nodes[1][0].has_quantised_weights = is_quantised;
    AdviseOnQuantisation(true, comparison);
    EXPECT_EQ(NodesToExclude(*comparison.advice).size(), is_quantised ? 1U : 0U);
  }
}

TEST(Advice, NoneIsDrawnFromQueueingOrFromAReplay) {
  Comparison queued = Quantised({"fc", "Gemm"}, {"DynamicQuantizeMatMul"});
  Comparison replayed = queued;
  queued.groups[0].queues_only = {true, true};
  replayed.groups[0].times[0] = 0ms;
  for (Comparison* comparison : {&queued, &replayed}) {
    AdviseOnQuantisation(true, *comparison);
    EXPECT_FALSE(comparison->advice);
  }
}

TEST(Conclusion, ANarrowIntervalOnTheThresholdIsNotNoise) {
  const Comparison comparison{
      .threshold = 0.01, .verdict = Verdict::kInconclusive, .ratio = {1.0099, 1.007, 1.013}};
  EXPECT_EQ(Conclusion(comparison),
            "borderline: B takes 0.7 to 1.3% more time than A; the threshold is 1%");
}

TEST(TuningCode, NamesAProviderAsItsRuntimeDoes) {
  Winner winner{.backend = {"CANNExecutionProvider"}};
  winner.options.Set(kBackendName, "cann");
  EXPECT_THAT(DriverOf("onnxruntime").code(winner).back(),
              HasSubstr(R"(("CANNExecutionProvider", {}))"));
}

TEST(TuningCode, HoldsAllThatTheWinnerRanWith) {
  const Winner winner{{{{"backend", "webgpu"},
                        {"backend-lib", "/lib/gpu.so"},
                        {"opt-level", "disable"},
                        {"session-config", KeyValues{{"a", "1"}}},
                        {"backend-option", KeyValues{{"b", "2"}}}}}};
  EXPECT_THAT(
      DriverOf("onnxruntime").code(winner),
      ElementsAre(HasSubstr("SessionOptions()"), HasSubstr("ORT_DISABLE_ALL"),
                  HasSubstr(R"(entry("a", "1"))"), HasSubstr(R"(library("webgpu", "/lib/gpu.so"))"),
                  HasSubstr("get_ep_devices"), HasSubstr(R"((devices[:1], {"b": "2"}))"),
                  HasSubstr("InferenceSession(path, options)")));
}

}  // namespace
}  // namespace opmeter
