#pragma once

#include <optional>

#include "core/tensor/tensor.h"

namespace opmeter {

// How often two models choose the same class. A sample with many rows of scores counts as one, with
// the share of its rows, since they are not independent.
struct Agreement {
  double samples = 0;
  double same = 0;
  double near = 0;  // A's class is among B's five highest.
  bool has_over_five = false;
  // Sums of squares: of the leads that A's class has over the next few, and of B's changes to them.
  // Those changes are what alters a choice, and vary far less between samples than the choices do.
  double leads = 0;
  double drift = 0;

  double top1() const { return same / samples; }
  std::optional<double> top5() const {
    return has_over_five ? std::optional(near / samples) : std::nullopt;
  }
};

// Adds one sample, if `a` looks like class scores or labels. The two have one number of elements.
void AddAgreement(const Tensor& a, const Tensor& b, std::optional<Agreement>& agreement);

}  // namespace opmeter
