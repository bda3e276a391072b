#include "analysis/latency.h"

#include <algorithm>
#include <vector>

#include "core/profile/statistics.h"

namespace opmeter {
namespace {

constexpr std::size_t kBins = 12;

void AddTo(Histogram& histogram, Nanos time, std::uint64_t count) {
  const MeanNanos width = MeanNanos(std::max(histogram.high - histogram.low, Nanos(1))) / kBins;
  const double bin = std::clamp((time - histogram.low) / width, 0.0, double{kBins - 1});
  histogram.counts[static_cast<std::size_t>(bin)] += count;
}

Spread SpreadOf(std::optional<double> uncertainty, Histogram histogram, std::uint64_t runs) {
  return {uncertainty, std::move(histogram), runs >= 10, runs >= 100};
}

// It ends at a percentile, so that one stall does not squeeze all other runs into one bin.
Histogram MakeHistogram(std::span<const Nanos> sorted) {
  Histogram histogram{sorted.front(), Quantile(sorted, 0.99), std::vector<std::uint64_t>(kBins)};
  for (const Nanos time : sorted) AddTo(histogram, time, 1);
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
  summary.spread = SpreadOf(MedianUncertainty(series), MakeHistogram(sorted), series.size());
}

void DescribeRuns(const RecordedRuns& runs, Summary& summary) {
  const LatencyCounts& timed = runs.timed;
  summary.runs = {runs.total(), timed.count, runs.failed};
  if (!runs.latency.p99) return;
  Histogram histogram{std::min(timed.least, timed.most), *runs.latency.p99,
                      std::vector<std::uint64_t>(kBins)};
  for (const auto& [start, bucket] : timed.buckets)
    AddTo(histogram, start + (bucket.end - start) / 2, bucket.count);
  constexpr std::uint64_t kFewestForAnInterval = 6;
  summary.spread = SpreadOf(
      timed.count < kFewestForAnInterval ? std::nullopt : std::optional(timed.MedianUncertainty()),
      std::move(histogram), timed.count);
}

}  // namespace opmeter
