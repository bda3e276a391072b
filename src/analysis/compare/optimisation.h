#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/accuracy.h"
#include "analysis/compare/tuning.h"

namespace opmeter {

// One change to the model. A trial that has both ratios and a problem was refused for the problem.
struct Attempt {
  Trial trial;
  bool is_lossy = false;
  std::string needs;               // The flag without which it is only measured, less its "--".
  std::optional<double> at_stake;  // The share of a run in what it changes.
  std::vector<std::string> left_in_float;
  std::optional<Accuracy> on_choosing;  // These two are of a lossy step's samples.
  std::optional<Accuracy> on_judging;
};

struct Optimisation {
  Tuning start;  // The original's source, the phases and the warnings. It has no trial.
  AccuracyBudget budget;
  std::vector<Attempt> attempts;

  // These are of the file that was written, against the original, with the settings that were
  // given. They are empty if nothing was written.
  std::string written;
  std::vector<Comparison> confirmations;  // One for each phase.
  std::optional<OutputComparison> outputs;
  std::optional<double> least_agreement;  // Its 95% bound, after a lossy step.
  bool is_lossy = false;
  std::vector<std::string> removed_inputs;  // Weights that can no longer be fed.

  std::optional<Tuning> tuning;  // Of the best model. Nothing if the search was interrupted.
};

}  // namespace opmeter
