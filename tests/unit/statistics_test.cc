#include "core/profile/statistics.h"

#include <gmock/gmock.h>

namespace opmeter {
namespace {

std::vector<Nanos> Sample(std::initializer_list<int> counts) {
  return {counts.begin(), counts.end()};
}

TEST(Statistics, QuantilesInterpolate) {
  const auto sorted = Sample({100, 200, 300, 1000});
  EXPECT_EQ(Quantile(sorted, 0.5).count(), 250);
  EXPECT_EQ(Quantile(sorted, 0.9).count(), 790);
  EXPECT_EQ(Quantile(sorted, 1).count(), 1000);
  EXPECT_EQ(Quantile(Sample({7}), 0.99).count(), 7);
}

TEST(Statistics, TheMiddleHalfIgnoresStalls) {
  EXPECT_EQ(MeanOfMiddleHalf(Sample({9000, 20, 1, 30})).count(), 25);
  EXPECT_EQ(MeanOfMiddleHalf(Sample({10, 50})).count(), 30);
}

TEST(Statistics, UncertaintyIsAStudentInterval) {
  // The mean is 100 and the deviation 15.81; t for four degrees of freedom is 2.776.
  EXPECT_NEAR(*MedianUncertainty(Sample({80, 90, 100, 110, 120})), 0.1963, 1e-4);
  EXPECT_FALSE(MedianUncertainty(Sample({1, 2, 3, 4})));
}

TEST(Statistics, ASpellOfNoiseCountsMoreThanScatteredNoise) {
  std::vector<Nanos> spell;
  std::vector<Nanos> scattered;
  for (int i = 0; i < 1000; ++i) {
    spell.emplace_back(i < 300 ? 150 : 100);
    scattered.emplace_back(i % 10 < 3 ? 150 : 100);
  }
  EXPECT_GT(*MedianUncertainty(spell), 0.1);
  EXPECT_EQ(*MedianUncertainty(scattered), 0);
}

}  // namespace
}  // namespace opmeter
