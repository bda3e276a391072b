#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "base/status.h"

namespace opmeter::cli {

// Each declares its command's flags, and gives what to call once they are parsed.
using Action = std::function<Status()>;
Action DeclareRun(CLI::App& command);
Action DeclareShow(CLI::App& command);
Action DeclareDoctor(CLI::App& command);

}  // namespace opmeter::cli
