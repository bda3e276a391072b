#include "analysis/compare/inference.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <numeric>

#include "core/profile/statistics.h"

namespace opmeter {
namespace {

namespace stats = boost::math::statistics;

constexpr double kLevel = 0.05;

double LogOf(Nanos time) { return std::log(static_cast<double>(std::max(time, Nanos(1)).count())); }

Estimate Student(double value, double error, double degrees) {
  if (error == 0) return {value, 0, value == 0 ? 1 : 0};
  const boost::math::students_t t(degrees);
  return {value, error * quantile(t, 1 - kLevel / 2), 2 * cdf(t, -std::abs(value) / error)};
}

}  // namespace

std::size_t FewestRuns(Metric metric) {
  if (metric == Metric::kP99) return 200;
  return metric == Metric::kP90 ? 20 : 1;
}

Nanos ValueOf(Metric metric, std::span<const Nanos> sample) {
  if (metric == Metric::kMean) return std::chrono::round<Nanos>(Mean(sample));
  if (metric == Metric::kMedian) return Median(sample);
  std::vector<Nanos> sorted(sample.begin(), sample.end());
  std::ranges::sort(sorted);
  return Quantile(sorted, metric == Metric::kP90 ? 0.9 : 0.99);
}

double LogRatio(Metric metric, const PairedRuns& runs) {
  if (metric != Metric::kMedian)
    return LogOf(ValueOf(metric, runs.b)) - LogOf(ValueOf(metric, runs.a));
  std::vector<double> ratios(std::min(runs.a.size(), runs.b.size()));
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = LogOf(runs.b[i]) - LogOf(runs.a[i]);
  return stats::median(ratios);
}

Estimate Centre(std::span<const double> differences) {
  std::vector<double> values(differences.begin(), differences.end());
  if (values.size() < kFewestProcesses) return {stats::mean(values)};
  std::ranges::sort(values);
  const std::size_t cut = values.size() < 10 ? 0 : values.size() / 5;
  const std::span middle = std::span(values).subspan(cut, values.size() - 2 * cut);
  const double value = stats::mean(middle.begin(), middle.end());
  const double least = middle.front();
  const double most = middle.back();
  for (double& one : values) one = std::clamp(one, least, most);
  const auto count = static_cast<double>(values.size());
  const auto kept = static_cast<double>(middle.size());
  const double squares = stats::variance(values) * count;
  return Student(value, std::sqrt(squares / (kept * (kept - 1))), kept - 1);
}

Estimate Difference(std::span<const double> a, std::span<const double> b) {
  const double value = stats::mean(b.begin(), b.end()) - stats::mean(a.begin(), a.end());
  if (std::min(a.size(), b.size()) < kFewestProcesses) return {value};
  double variance = 0;
  double spread = 0;
  for (const std::span<const double> side : {a, b}) {
    const auto count = static_cast<double>(side.size());
    const double own = stats::sample_variance(side.begin(), side.end()) / count;
    variance += own;
    spread += own * own / (count - 1);
  }
  return Student(value, std::sqrt(variance), spread == 0 ? 1 : variance * variance / spread);
}

std::optional<Adjusted> AdjustedDifference(std::span<const Covaried> a,
                                           std::span<const Covaried> b) {
  if (std::min(a.size(), b.size()) < kFewestProcesses) return std::nullopt;
  Covaried gap;
  double xx = 0;
  double xy = 0;
  double yy = 0;
  double of_counts = 0;
  for (const std::span<const Covaried> side : {a, b}) {
    const auto count = static_cast<double>(side.size());
    Covaried mean;
    for (const Covaried& one : side)
      mean = {mean.figure + one.figure / count, mean.cause + one.cause / count};
    for (const Covaried& one : side) {
      xx += (one.cause - mean.cause) * (one.cause - mean.cause);
      xy += (one.cause - mean.cause) * (one.figure - mean.figure);
      yy += (one.figure - mean.figure) * (one.figure - mean.figure);
    }
    gap = {mean.figure - gap.figure, mean.cause - gap.cause};
    of_counts += 1 / count;
  }
  constexpr double kNoSpread = 1e-12;
  if (xx < kNoSpread) return std::nullopt;
  const double slope = xy / xx;
  const auto degrees = static_cast<double>(a.size() + b.size() - 3);
  const double variance = std::max(yy - slope * xy, 0.0) / degrees;
  return Adjusted{Student(gap.figure - slope * gap.cause,
                          std::sqrt(variance * (of_counts + gap.cause * gap.cause / xx)), degrees),
                  slope};
}

std::vector<bool> Significant(const std::vector<double>& p_values) {
  std::vector<std::size_t> order(p_values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return p_values[i]; });
  std::vector<bool> holds(order.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    if (p_values[order[rank]] * static_cast<double>(order.size() - rank) > kLevel) break;
    holds[order[rank]] = true;
  }
  return holds;
}

Ratio RatioOf(const Estimate& logarithm) {
  if (!logarithm.margin) return {std::exp(logarithm.value)};
  return {std::exp(logarithm.value), std::exp(logarithm.value - *logarithm.margin),
          std::exp(logarithm.value + *logarithm.margin)};
}

Ratio RatioOnARepeat(const Estimate& logarithm) {
  // The square of the further margin, for each unit of the true log-ratio.
  constexpr double kWander = 0.005;
  if (!logarithm.margin) return RatioOf(logarithm);
  const double margin = *logarithm.margin;
  // Solves (end - value)^2 = margin^2 + kWander * |end|.
  const auto upper_end = [&](double value) {
    const double slope = value + margin >= 0 ? kWander : -kWander;
    return value + slope / 2 + std::sqrt(slope * (value + slope / 4) + margin * margin);
  };
  return {std::exp(logarithm.value), std::exp(-upper_end(-logarithm.value)),
          std::exp(upper_end(logarithm.value))};
}

Verdict Judge(const Ratio& ratio, double threshold) {
  if (!ratio.low || !ratio.high) return Verdict::kDescriptive;
  if (*ratio.low > 1 && ratio.estimate > 1 + threshold) return Verdict::kSlower;
  if (*ratio.high < 1 && ratio.estimate < 1 - threshold) return Verdict::kFaster;
  return *ratio.low >= 1 - threshold && *ratio.high <= 1 + threshold ? Verdict::kSame
                                                                     : Verdict::kInconclusive;
}

Gate CheckGate(const Ratio& ratio, double most) {
  if (!ratio.low || !ratio.high) return Gate::kUnsure;
  if (*ratio.low > 1 + most) return Gate::kFailed;
  return *ratio.high <= 1 + most ? Gate::kPassed : Gate::kUnsure;
}

}  // namespace opmeter
