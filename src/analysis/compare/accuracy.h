#pragma once

#include <optional>

#include "core/tensor/difference.h"

// Whether a lossy model keeps within its budget, on samples like those that it was tried on.
namespace opmeter {

struct AccuracyBudget {
  std::optional<double> max_error;      // See Accuracy::error.
  std::optional<double> min_agreement;  // Top-1, as a share.

  bool is_given() const { return max_error || min_agreement; }
};

// Of the worst output.
struct Accuracy {
  std::size_t samples = 0;  // Those in which it is empty do not count.
  // One less the least cosine, or OutputDifference::largest_distance if that is more. It is 2 if an
  // output cannot be compared.
  double error = 0;
  std::optional<double> agreement;  // Nothing if no output is of classes.
  double noise = 0;  // A smooth measure of what the budget limits, by which to rank models.
};

Accuracy AccuracyOf(const OutputDifferences& differences, const AccuracyBudget& budget);

// Clopper and Pearson's one-sided 95% bound, below a share that so many samples gave.
double LowerBound(double share, std::size_t samples);

// The agreement's bound meets the budget. Every sample's error does too, and there are enough of
// them to be 95% sure that 95% of all inputs' would.
bool IsShownWithin(const Accuracy& accuracy, const AccuracyBudget& budget);

// How many samples would show that, at this accuracy. Nothing if no number would.
std::optional<std::size_t> SamplesToShow(Accuracy accuracy, const AccuracyBudget& budget);

// The accuracy so many standard errors better than it was measured, or worse if they are negative.
Accuracy Shifted(Accuracy accuracy, double standard_errors);

}  // namespace opmeter
