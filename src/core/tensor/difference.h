#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tensor/tensor.h"

namespace opmeter {

// The same image with its channels moved from the second axis to the last, or back, if that gives
// it this shape.
std::optional<Tensor> WithChannelsMoved(const Tensor& tensor, const Shape& shape);

// How alike two decoders' choices of the next token are, over some positions.
class NextTokens {
 public:
  // The logits at one position, of one shape.
  void Add(const Tensor& a, const Tensor& b);

  double agreement() const { return agreed_ / positions_; }
  // The mean Kullback-Leibler divergence of B's probabilities from A's, in nats.
  double divergence() const { return divergences_ / positions_; }

 private:
  double positions_ = 0;
  double agreed_ = 0;
  double divergences_ = 0;
};

// Over every sample.
struct OutputDifference {
  std::string name;
  std::string problem;  // Why there are no figures, such as "shapes 1x10 and 1x12".
  double largest_error = 0;
  double least_cosine = 1;
  std::optional<NextTokens> next_tokens;
};

struct OutputDifferences {
  std::vector<OutputDifference> shared;
  std::vector<std::string> only_a;
  std::vector<std::string> only_b;

  // One sample's. Outputs are paired by name. Those that are left are paired where only one on each
  // side has their number of elements, as converters rename them.
  void Add(const std::vector<Tensor>& a, const std::vector<Tensor>& b);
};

}  // namespace opmeter
