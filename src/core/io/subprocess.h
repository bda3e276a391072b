#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"

namespace opmeter {

// The folder that holds bin/opmeter.
std::filesystem::path Prefix();

// What the command writes to stdout, whatever its exit status. A signal that ends opmeter ends the
// command too.
Result<std::string> CaptureOutput(std::vector<std::string> command);

}  // namespace opmeter
