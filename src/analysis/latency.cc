#include "analysis/latency.h"

#include <algorithm>
#include <vector>

#include "analysis/statistics.h"

namespace opmeter {
namespace {

// It ends at a percentile, so that one stall does not squeeze all other runs into one bin.
Histogram MakeHistogram(std::span<const Nanos> sorted) {
  constexpr std::size_t kBins = 12;
  Histogram histogram{sorted.front(), Quantile(sorted, 0.99), std::vector<std::uint64_t>(kBins)};
  const MeanNanos width = MeanNanos(std::max(histogram.high - histogram.low, Nanos(1))) / kBins;
  for (const Nanos time : sorted) {
    const double bin = std::min((time - histogram.low) / width, double{kBins - 1});
    ++histogram.counts[static_cast<std::size_t>(bin)];
  }
  return histogram;
}

}  // namespace

void DescribeLatency(Nanos first, std::span<const Nanos> series, Summary& summary) {
  std::vector<Nanos> sorted(series.begin(), series.end());
  std::ranges::sort(sorted);
  summary.latency = {.first = first,
                     .mean = std::chrono::round<Nanos>(Mean(series)),
                     .median = Quantile(sorted, 0.5),
                     .p90 = Quantile(sorted, 0.9),
                     .p99 = Quantile(sorted, 0.99),
                     .max = sorted.back()};
  summary.spread = {.uncertainty = MedianUncertainty(series),
                    .histogram = MakeHistogram(sorted),
                    .p90_is_sure = series.size() >= 10,
                    .p99_is_sure = series.size() >= 100};
}

}  // namespace opmeter
