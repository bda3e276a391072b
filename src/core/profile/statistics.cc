#include "core/profile/statistics.h"

#include <algorithm>
#include <array>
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
  const auto count = static_cast<double>(blocks);
  const double mean = std::accumulate(medians.begin(), medians.end(), 0.0) / count;
  if (mean <= 0) return std::nullopt;
  double squares = 0;
  for (const double median : medians) squares += (median - mean) * (median - mean);
  // Student's t at 97.5% for each number of blocks. The agent is built without Boost.
  constexpr std::array kT = {2.776445, 2.570582, 2.446912, 2.364624, 2.306004, 2.262157};
  static_assert(kT.size() == kBlocks - kFewest + 1);
  return kT[blocks - kFewest] * std::sqrt(squares / (count - 1) / count) / mean;
}

}  // namespace opmeter
