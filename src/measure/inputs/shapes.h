#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "measure/inputs/inputs.h"

namespace opmeter {

struct ChosenShapes {
  std::vector<Shape> shapes;  // One for each input.
  std::vector<InputFlag> guessed;
  std::map<std::string, std::int64_t> dimensions;
};

// A size comes from the first of: the model, the input's given shape, --dim, the same dimension of
// another given input, and a guess from its role.
Result<ChosenShapes> ChooseShapes(const std::vector<TensorSpec>& specs,
                                  const InputRequest& request);

// Adds the request's recorded shapes to those that it gives by name.
Status AddRecordedShapes(const std::vector<TensorSpec>& specs, InputRequest& request);

// The input with that name or tensor, or an error that lists those there are.
Result<const TensorSpec*> FindInput(const std::vector<TensorSpec>& specs, std::string_view name);

}  // namespace opmeter
