#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/graph/graph.h"

// What a model does with the values of one of its inputs.
namespace opmeter {

// The values below which an input stays inside every table that it indexes. Nothing if it indexes
// no table of known size. `inputs` has the shapes of the model's inputs, which can be tables too.
std::optional<std::int64_t> IndexLimit(const Model& model, const std::string& input,
                                       const std::map<std::string, Shape>& inputs);

enum class Decision : std::uint8_t { kShape, kBranch, kTripCount };

struct Influence {
  Decision decision{};
  std::string node_type;
};

// The weightiest choice of work that depends on the input's values, and not only on its shape.
std::optional<Influence> InfluenceOf(const Model& model, const std::string& input);

}  // namespace opmeter
