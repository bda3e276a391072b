#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "graph/graph.h"

namespace opmeter {

// The rows of the smallest constant table that this input's values index, such as a vocabulary.
std::optional<std::int64_t> IndexLimit(const Model& model, const std::string& input);

}  // namespace opmeter
