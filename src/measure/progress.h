#pragma once

#include <functional>
#include <string_view>

namespace opmeter {

// A stage's name, and how much of it is done, from 0 to 1.
using ProgressReport = std::function<void(std::string_view stage, double done)>;

}  // namespace opmeter
