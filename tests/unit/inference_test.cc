#include "analysis/compare/inference.h"

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "analysis/compare/comparison.h"

namespace opmeter {
namespace {

using testing::ElementsAre;

// The known values are SciPy's.
TEST(Inference, AFewPairsGiveStudentsInterval) {
  const Estimate estimate = Centre(std::vector{1.2, 0.8, 1.9, 1.4, 0.3, 1.1});
  EXPECT_NEAR(estimate.value, 1.1166667, 1e-6);
  EXPECT_NEAR(estimate.margin.value_or(0), 0.5686999, 1e-6);
  EXPECT_NEAR(estimate.p.value_or(0), 0.0039418, 1e-6);
}

TEST(Inference, ManyPairsAreTrimmed) {
  const Estimate estimate = Centre(std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8, 9, 1000});
  EXPECT_DOUBLE_EQ(estimate.value, 5.5);
  EXPECT_NEAR(estimate.margin.value_or(0), 3.0596044, 1e-6);
}

TEST(Inference, SidesApartGiveWelchsInterval) {
  const Estimate estimate = Difference(std::vector<double>{10, 11, 9, 10, 12},
                                       std::vector<double>{14, 19, 11, 16, 13, 21});
  EXPECT_NEAR(estimate.margin.value_or(0), 3.9641569, 1e-6);
  EXPECT_NEAR(estimate.p.value_or(0), 0.0173680, 1e-6);
}

TEST(Inference, AgreesWithTheVectorsThatFleetIsHeldTo) {
  using Numbers = std::vector<double>;
  const auto vectors = nlohmann::json::parse(std::ifstream(FIXTURES "/statistics.json"));
  for (const auto& one : vectors.at("welch")) {
    const Estimate found = Difference(one["a"].get<Numbers>(), one["b"].get<Numbers>());
    EXPECT_NEAR(found.value, one["value"], 1e-8);
    EXPECT_NEAR(found.margin.value_or(0), one["margin"], 1e-8);
    EXPECT_NEAR(found.p.value_or(0) / one["p"].get<double>(), 1, 1e-6);
  }
  for (const auto& one : vectors.at("holm"))
    EXPECT_EQ(Significant(one["p"].get<Numbers>()), one["holds"].get<std::vector<bool>>());
}

TEST(Inference, FourProcessesGiveNoInterval) {
  const std::vector<double> four = {1, 2, 3, 4};
  EXPECT_FALSE(Centre(four).margin);
  EXPECT_FALSE(Difference(four, std::vector<double>{1, 2, 3, 4, 5}).margin);
}

TEST(Inference, HolmStopsAtTheFirstThatFails) {
  EXPECT_THAT(Significant({0.04, 0.0125, 0.03, 0.016}), ElementsAre(false, true, false, true));
}

TEST(Inference, VerdictsAndGates) {
  using enum Verdict;
  EXPECT_EQ(Judge({1.02, 1.001, 1.04}, 0.01), kSlower);
  EXPECT_EQ(Judge({0.98, 0.96, 0.999}, 0.01), kFaster);
  EXPECT_EQ(Judge({1.005, 1.002, 1.008}, 0.01), kSame);
  EXPECT_EQ(Judge({1.008, 1.002, 1.014}, 0.01), kInconclusive);
  EXPECT_EQ(Judge({1.05, 0.99, 1.11}, 0.01), kInconclusive);
  EXPECT_EQ(Judge({2}, 0.01), kDescriptive);
  EXPECT_EQ(CheckGate({1.05, 1.031, 1.07}, 0.03), Gate::kFailed);
  EXPECT_EQ(CheckGate({1.02, 1.011, 1.029}, 0.03), Gate::kPassed);
  EXPECT_EQ(CheckGate({1.05, 1.02, 1.08}, 0.03), Gate::kUnsure);
  EXPECT_EQ(CheckGate({9}, 0.03), Gate::kUnsure);
}

// Each process has a speed of its own, the machine has slow spells that fall on both, and single
// runs have a long tail.
class Machine {
 public:
  Comparison Race(Metric metric, int pairs, int runs, double b_over_a, double stalls_in_b = 0) {
    std::vector<PairedRuns> all(pairs);
    for (PairedRuns& pair : all) {
      const double a = Process();
      const double b = b_over_a * Process();
      double spell = 1;
      for (int run = 0; run < runs; ++run) {
        if (Chance(0.05)) spell = Chance(0.3) ? 1.5 : 1;
        pair.a.push_back(Run(a * spell));
        pair.b.push_back(Run(b * spell * (Chance(stalls_in_b) ? 5 : 1)));
      }
    }
    Comparison comparison{.metric = metric, .threshold = 0.01};
    JudgePairs(all, comparison);
    return comparison;
  }

 private:
  bool Chance(double p) { return std::bernoulli_distribution(p)(random_); }
  double Process() {
    return std::exp(std::normal_distribution(0.0, Chance(0.1) ? 0.05 : 0.01)(random_));
  }
  Nanos Run(double speed) {
    return Nanos(std::llround(1e6 * speed * (1 + std::exponential_distribution(30.0)(random_))));
  }

  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

TEST(Inference, TheIntervalCoversTheTruthNineteenTimesInTwenty) {
  constexpr int kTrials = 1000;
  for (const int pairs : {5, 9, 10, 25}) {
    Machine machine;
    const auto covered = [&](double truth) {
      int count = 0;
      for (int trial = 0; trial < kTrials; ++trial) {
        const Ratio ratio = machine.Race(Metric::kMedian, pairs, 25, truth).ratio;
        count += ratio.low <= truth && ratio.high >= truth ? 1 : 0;
      }
      return count;
    };
    EXPECT_THAT(covered(1), testing::AllOf(testing::Ge(930), testing::Le(980))) << pairs;
    // This machine's ratio does not wander, so the allowance for that is to spare.
    EXPECT_GE(covered(1.1), 950) << pairs;
  }
}

TEST(Inference, OnlyTheTailFindsAStallInOneRunOfFifty) {
  Machine machine;
  int found = 0;
  int false_alarms = 0;
  int found_by_median = 0;
  for (int trial = 0; trial < 100; ++trial) {
    found += machine.Race(Metric::kP99, 10, 300, 1, 0.02).verdict == Verdict::kSlower ? 1 : 0;
    false_alarms += machine.Race(Metric::kP99, 10, 300, 1).verdict <= Verdict::kFaster ? 1 : 0;
    found_by_median +=
        machine.Race(Metric::kMedian, 10, 300, 1, 0.02).verdict == Verdict::kSlower ? 1 : 0;
  }
  EXPECT_GE(found, 90);
  EXPECT_LE(false_alarms, 10);
  EXPECT_LE(found_by_median, 10);
}

TEST(Inference, TooFewRunsForATailAreInconclusive) {
  const Comparison comparison = Machine().Race(Metric::kP99, 10, 199, 3);
  EXPECT_EQ(comparison.verdict, Verdict::kInconclusive);
  EXPECT_EQ(CheckGate(comparison.ratio, 0.03), Gate::kUnsure);
  EXPECT_EQ(comparison.warnings.at(0).code, "too_few_runs");
}

TEST(OutputDifferences, ImagesAreComparedAcrossLayouts) {
  const Tensor first{"x", ElementType::kUint8, {1, 2, 1, 3}, "abcDEF"};
  const Tensor last{"other", ElementType::kUint8, {1, 1, 3, 2}, "aDbEcG"};
  EXPECT_EQ(WithChannelsMoved(first, last.shape).value_or(Tensor()).bytes, "aDbEcF");
  OutputDifferences differences;
  differences.Add({first, {"extra", ElementType::kUint8, {1}, "z"}}, {last});
  EXPECT_EQ(differences.shared.at(0).largest_error, 1);
  EXPECT_THAT(differences.only_a, ElementsAre("extra"));
}

TEST(Inference, AnIntervalForARepeatIsWiderAndChangesNoDirection) {
  for (const double value : {-0.4, -0.011, -0.009, 0.0, 0.009, 0.011, 0.4}) {
    const Ratio within = RatioOf({value, 0.01});
    const Ratio repeat = RatioOnARepeat({value, 0.01});
    EXPECT_LT(repeat.low, within.low);
    EXPECT_GT(repeat.high, within.high);
    EXPECT_EQ(repeat.low > 1, within.low > 1);
    EXPECT_EQ(repeat.high < 1, within.high < 1);
  }
  const double high = std::log(*RatioOnARepeat({0.4, 0.01}).high);
  EXPECT_NEAR(std::pow(high - 0.4, 2), 0.0001 + 0.005 * high, 1e-9);
}

}  // namespace
}  // namespace opmeter
