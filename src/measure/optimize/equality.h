#pragma once

#include <vector>

#include "measure/compare/arena.h"

namespace opmeter {

// The test of an exact step: the original's outputs on the workload, on other values, on padded
// masks, and at other sizes of each free dimension.
class EqualityTest {
 public:
  // It warns of each free dimension that it could not vary. It is an error if the original does not
  // equal itself.
  static Result<EqualityTest> Create(SharedEntrant origin, std::vector<Warning>& warnings);

  // An error, which says how they differ, unless the outputs are equal to rounding. Sizes that the
  // rival has fixed are not varied.
  Result<OutputComparison> Check(const Entrant& rival) const;

  struct Example {
    Inputs inputs;
    std::vector<Tensor> outputs;
    std::string_view twist;  // How its masks or flags were changed, as a message says that.
  };

 private:
  SharedEntrant origin_;
  std::vector<Example> examples_;
};

// A decoder's set-up that takes the model's own inputs. Any other as it is.
Setup WithoutStepping(Setup setup);

}  // namespace opmeter
