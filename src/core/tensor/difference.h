#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/tensor/agreement.h"
#include "core/tensor/tensor.h"

namespace opmeter {

// The same image with its channels moved from the second axis to the last, or back, if that gives
// it this shape.
std::optional<Tensor> WithChannelsMoved(const Tensor& tensor, const Shape& shape);

// The Kullback-Leibler divergence of B's probabilities from A's, in nats, for logits of one shape.
double Divergence(const Tensor& a, const Tensor& b);

// Sums of squares, over the elements that are finite on both sides.
struct Noise {
  double signal = 0;  // Of A's values.
  double error = 0;   // Of the differences.

  // The two have one number of elements.
  void Add(const Tensor& a, const Tensor& b);
  double share() const { return error == 0 ? 0 : error / std::max(signal, error * 1e-30); }
};

// Over every sample.
struct OutputDifference {
  std::string name;
  std::string problem;  // Why there are no figures, such as "shapes 1x10 and 1x12".
  double largest_error = 0;
  double least_cosine = 1;

  // The largest of half the squared distance over A's squared length. For unbiased noise that is
  // one less the cosine, but it also sees a change of scale.
  double largest_distance = 0;
  std::size_t filled = 0;  // The samples in which it has any element.
  Noise noise;
  bool is_rounding = true;  // No difference is larger than floating-point rounding explains.
  std::optional<Agreement> agreement;  // For class scores, and for labels.
  std::optional<double> divergence;    // Of a decoder's next token: the mean over a text.
};

struct OutputDifferences {
  std::vector<OutputDifference> shared;
  std::vector<std::string> only_a;
  std::vector<std::string> only_b;

  // One sample's. Outputs are paired by name. Those that are left are paired where only one on each
  // side has their number of elements, as converters rename them.
  void Add(const std::vector<Tensor>& a, const std::vector<Tensor>& b);

  // Whether both sides have the same outputs, which differ by no more than rounding.
  bool AreEqual() const;
};

}  // namespace opmeter
