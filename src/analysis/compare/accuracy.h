#pragma once

#include <optional>

#include "core/tensor/difference.h"

// Whether a lossy model keeps within its budget, on samples like those that it was tried on.
namespace opmeter {

struct AccuracyBudget {
  std::optional<double> max_error;      // One less the least cosine.
  std::optional<double> min_agreement;  // Top-1, as a share.

  bool is_given() const { return max_error || min_agreement; }
};

// Of the worst output.
struct Accuracy {
  std::size_t samples = 0;
  double error = 0;                 // 2 if an output cannot be compared.
  std::optional<double> agreement;  // Nothing if no output is of classes.
  double noise = 0;                 // The error's power over the signal's, summed over the outputs.
};

Accuracy AccuracyOf(const OutputDifferences& differences, std::size_t samples);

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
