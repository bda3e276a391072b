#include "analysis/compare/accuracy.h"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>

namespace opmeter {
namespace {

constexpr double kRisk = 0.05;

}  // namespace

Accuracy AccuracyOf(const OutputDifferences& differences, const AccuracyBudget& budget) {
  Accuracy accuracy{differences.shared.empty() ? 0 : SIZE_MAX};
  bool is_broken = differences.shared.empty() || !differences.only_a.empty();
  for (const OutputDifference& one : differences.shared) {
    is_broken |= !one.problem.empty();
    accuracy.samples = std::min(accuracy.samples, one.filled);
    accuracy.error = std::max({accuracy.error, 1 - one.least_cosine, one.largest_distance});
    if (budget.max_error) accuracy.noise += one.noise.share();
    if (!one.agreement) continue;
    const Agreement& classes = *one.agreement;
    accuracy.samples = std::min(accuracy.samples, static_cast<std::size_t>(classes.samples));
    accuracy.agreement = std::min(accuracy.agreement.value_or(1), classes.top1());
    if (budget.min_agreement)
      accuracy.noise += classes.leads > 0 ? classes.drift / classes.leads : 1 - classes.top1();
  }
  return is_broken ? Accuracy{accuracy.samples, 2, 0.0, INFINITY} : accuracy;
}

double LowerBound(double share, std::size_t samples) {
  const auto count = static_cast<double>(samples);
  if (!(share * count > 0)) return 0;
  return boost::math::ibeta_inv(share * count, (1 - std::min(share, 1.0)) * count + 1, kRisk);
}

bool IsShownWithin(const Accuracy& accuracy, const AccuracyBudget& budget) {
  if (budget.max_error &&
      (accuracy.error > *budget.max_error || LowerBound(1, accuracy.samples) < 1 - kRisk))
    return false;
  return !budget.min_agreement ||
         LowerBound(accuracy.agreement.value_or(0), accuracy.samples) >= *budget.min_agreement;
}

std::optional<std::size_t> SamplesToShow(Accuracy accuracy, const AccuracyBudget& budget) {
  constexpr std::size_t kEndless = 10'000'000;
  const auto is_too_few = [&](std::size_t samples) {
    accuracy.samples = samples;
    return !IsShownWithin(accuracy, budget);
  };
  if (is_too_few(kEndless)) return std::nullopt;
  std::size_t low = 0;
  std::size_t high = kEndless;
  while (high - low > 1) {
    const std::size_t middle = (low + high) / 2;
    (is_too_few(middle) ? low : high) = middle;
  }
  return high;
}

Accuracy Shifted(Accuracy accuracy, double standard_errors) {
  // The largest error of a few hundred samples varies by about this factor.
  constexpr double kSpreadOfError = 1.5;
  if (standard_errors < 0) accuracy.error *= std::pow(kSpreadOfError, -standard_errors);
  if (const std::optional<double> share = accuracy.agreement) {
    const auto count = static_cast<double>(accuracy.samples);
    const double spread = std::sqrt(std::max(*share * (1 - *share), 1 / count) / count);
    accuracy.agreement = std::clamp(*share + standard_errors * spread, 0.0, 1.0);
  }
  return accuracy;
}

}  // namespace opmeter
