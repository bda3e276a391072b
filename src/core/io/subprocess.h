#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace opmeter {

// The folder that holds bin/opmeter.
std::filesystem::path Prefix();

// The interpreters to try, in the order in which runtimes are looked for. The wheel's entry point
// names its own.
std::vector<std::string> Pythons();

struct Patience {
  Nanos most = Nanos::max();
  std::function<void()> on_wait;  // Called several times a second. It may be empty.
};

// What the command writes to stdout, whatever its exit status. A signal that ends opmeter ends the
// command too.
Result<std::string> CaptureOutput(std::vector<std::string> command, const Patience& patience = {});

}  // namespace opmeter
