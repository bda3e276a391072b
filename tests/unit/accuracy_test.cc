#include "analysis/compare/accuracy.h"

#include <gmock/gmock.h>

#include <random>

#include "analysis/compare/float_layers.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

Tensor Floats(const std::string& name, const Shape& shape, const std::vector<float>& values) {
  return {name,
          ElementType::kFloat32,
          shape,
          {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)}};
}

OutputDifferences DifferencesOf(const std::vector<float>& a, const std::vector<float>& b,
                                const std::string& name = "y", Shape shape = {}) {
  if (shape.empty()) shape = {1, std::ssize(a)};
  OutputDifferences differences;
  differences.Add({Floats(name, shape, a)}, {Floats(name, shape, b)});
  return differences;
}

TEST(Accuracy, TheBoundIsClopperAndPearsons) {
  // From SciPy's beta.ppf(0.05, k, n - k + 1).
  EXPECT_NEAR(LowerBound(0.98, 100), 0.93838, 1e-5);
  EXPECT_NEAR(LowerBound(1, 59), 0.95049, 1e-5);
  EXPECT_EQ(LowerBound(0, 59), 0);
}

TEST(Accuracy, AModelJustOverItsBudgetSeldomPasses) {
  std::mt19937 random(1);
  int passes = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const int agreed = std::binomial_distribution(500, 0.969)(random);
    passes += IsShownWithin({500, 0, agreed / 500.0}, {.min_agreement = 0.97}) ? 1 : 0;
  }
  EXPECT_THAT(passes, testing::AllOf(testing::Gt(10), testing::Lt(100)));
}

TEST(Accuracy, SaysHowManySamplesItWouldTake) {
  EXPECT_EQ(SamplesToShow({.agreement = 1.0}, {.min_agreement = 0.97}), 99);
  EXPECT_EQ(SamplesToShow({.error = 0.01}, {.max_error = 0.01}), 59);
  EXPECT_EQ(SamplesToShow({.error = 0.011}, {.max_error = 0.01}), std::nullopt);
  EXPECT_EQ(SamplesToShow({.agreement = 0.96}, {.min_agreement = 0.97}), std::nullopt);
}

TEST(Accuracy, AnOutputThatTurnsToNanMeetsNoBudget) {
  Accuracy accuracy = AccuracyOf(DifferencesOf({3, 2, 1}, {3, 2, NAN}), {});
  accuracy.samples = 1000;
  EXPECT_FALSE(IsShownWithin(accuracy, {.max_error = 0.9}));
  EXPECT_FALSE(IsShownWithin(accuracy, {.min_agreement = 0.1}));
}

TEST(Accuracy, AnErrorOfScaleCountsThoughTheCosineIsOne) {
  EXPECT_DOUBLE_EQ(AccuracyOf(DifferencesOf({2}, {3}), {}).error, 0.125);
}

TEST(Accuracy, SamplesWhoseOutputIsEmptyDoNotCount) {
  OutputDifferences differences = DifferencesOf({1, 2}, {1, 2});
  differences.Add({Floats("y", {0, 2}, {})}, {Floats("y", {0, 2}, {})});
  EXPECT_EQ(AccuracyOf(differences, {}).samples, 1);
}

TEST(Accuracy, LargeElementsExcuseNoErrorInSmallOnes) {
  EXPECT_TRUE(DifferencesOf({640, 0.5, -0.001}, {640.01, 0.50001, -0.00101}).AreEqual());
  EXPECT_FALSE(DifferencesOf({640, 0.5, -0.001}, {640, 0.51, -0.001}).AreEqual());
  EXPECT_FALSE(DifferencesOf({-3e38, -3e38, 2}, {-3e38, -3e38, 3}).AreEqual());
  EXPECT_FALSE(DifferencesOf({1e-6, -1e-6}, {2e-6, -1e-6}).AreEqual());
}

TEST(Accuracy, ClassesAreAlongTheChannelsOfAnImage) {
  // Two classes of a 2x3 image, of which only the first pixel changes its class.
  const std::vector<float> a = {1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0};
  const std::vector<float> b = {1, 5, 4, 3, 2, 1, 2, 0, 0, 0, 0, 0};
  EXPECT_DOUBLE_EQ(
      AccuracyOf(DifferencesOf(a, b, "logits", {1, 2, 2, 3}), {}).agreement.value_or(0), 5.0 / 6);
}

TEST(Accuracy, FloatLayersAreThoseThatLoseMostForTheirGain) {
  const auto layer = [](const char* name, double noise, Nanos gain) {
    return LayerError{.node = name, .nodes = {name}, .times = {100us, 100us - gain}, .harm = noise};
  };
  const std::vector<FloatLayers> choices = ChooseFloatLayers(
      std::vector{layer("gains much", 0.012, 80us), layer("gains little", 0.01, 5us),
                  layer("harmless", 0.001, 50us), layer("float", 0, 0us)});
  ASSERT_EQ(choices.size(), 1);
  EXPECT_THAT(choices[0].layers, testing::ElementsAre("gains little", "gains much"));
}

}  // namespace
}  // namespace opmeter
