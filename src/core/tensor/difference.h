#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tensor/tensor.h"

namespace opmeter {

// The same image with its channels moved from the second axis to the last, or back, if that gives
// it this shape.
std::optional<Tensor> WithChannelsMoved(const Tensor& tensor, const Shape& shape);

// Over every sample.
struct OutputDifference {
  std::string name;
  std::string problem;  // Why there are no figures, such as "shapes 1x10 and 1x12".
  double largest_error = 0;
  double least_cosine = 1;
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
