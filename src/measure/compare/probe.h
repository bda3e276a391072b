#pragma once

#include <span>
#include <vector>

#include "measure/setup.h"

namespace opmeter {

// A worker that runs a tapped copy of a model. Values go in and come out as floats.
class Probe {
 public:
  static Result<Probe> Start(Setup setup, std::span<const Tap> taps);

  // `fed` has a tensor for each tap, of which only those of the cut taps are used.
  Result<std::vector<Tensor>> Outputs(std::vector<Tensor> inputs, std::span<const Tensor> fed);
  // The value of each tap, which is empty if it is no tensor.
  Result<std::vector<Tensor>> Run(std::vector<Tensor> inputs, std::span<const Tensor> fed = {});

 private:
  Probe(TappedModel tapped, LoadedWorker side)
      : tapped_(std::move(tapped)), side_(std::move(side)) {}

  TappedModel tapped_;
  LoadedWorker side_;
};

}  // namespace opmeter
