#include "analysis/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <numeric>

#include "base/panic.h"

namespace opmeter {

Nanos Quantile(std::span<const Nanos> sorted, double fraction) {
  OPMETER_INVARIANT(!sorted.empty());
  const double place = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const Nanos step = sorted[std::min(below + 1, sorted.size() - 1)] - sorted[below];
  return sorted[below] + std::chrono::round<Nanos>(step * (place - static_cast<double>(below)));
}

Nanos Median(std::span<const Nanos> sample) {
  std::vector<Nanos> sorted(sample.begin(), sample.end());
  std::ranges::sort(sorted);
  return Quantile(sorted, 0.5);
}

MeanNanos Mean(std::span<const Nanos> sample) {
  OPMETER_INVARIANT(!sample.empty());
  return std::accumulate(sample.begin(), sample.end(), MeanNanos()) / sample.size();
}

std::vector<std::size_t> MiddleHalf(std::span<const Nanos> sample) {
  std::vector<std::size_t> order(sample.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return sample[i]; });
  const auto quarter = std::ssize(order) / 4;
  return {order.begin() + quarter, order.end() - quarter};
}

MeanNanos MeanOfMiddleHalf(std::span<const Nanos> sample) {
  std::vector<Nanos> middle;
  for (const std::size_t i : MiddleHalf(sample)) middle.push_back(sample[i]);
  return Mean(middle);
}

std::optional<double> MedianUncertainty(std::span<const Nanos> series) {
  constexpr std::size_t kFewest = 5;
  constexpr std::size_t kBlocks = 10;
  if (series.size() < kFewest) return std::nullopt;
  const std::size_t blocks = std::min(series.size(), kBlocks);
  std::vector<double> medians;
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t begin = series.size() * block / blocks;
    const std::size_t end = series.size() * (block + 1) / blocks;
    medians.push_back(static_cast<double>(Median(series.subspan(begin, end - begin)).count()));
  }
  const auto [mean, variance] = boost::math::statistics::mean_and_sample_variance(medians);
  if (mean <= 0) return std::nullopt;
  const auto count = static_cast<double>(blocks);
  const double t = boost::math::quantile(boost::math::students_t(count - 1), 0.975);
  return t * std::sqrt(variance / count) / mean;
}

}  // namespace opmeter
