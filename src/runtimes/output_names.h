#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/status.h"

namespace opmeter {

inline Status CheckOutputNames(const std::vector<std::string>& wanted,
                               const std::vector<std::string>& outputs) {
  for (const std::string& name : wanted) {
    if (std::ranges::find(outputs, name) != outputs.end()) continue;
    return BadInput(
        fmt::format("--output-name {}: no node of the main graph produces that tensor, and the "
                    "model's outputs are {}",
                    name, fmt::join(outputs, ", ")));
  }
  return {};
}

}  // namespace opmeter
