#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "base/result.h"

namespace opmeter::cli {

// The exit code of a command that finished without an error.
enum class Exit : std::uint8_t { kDone = 0, kGateFailed = 1, kGateUnsure = 3 };

inline Result<Exit> ExitFor(Status status) {
  if (!status.ok()) return status;
  return Exit::kDone;
}

// Each Declare function adds a command's flags, and returns the action to run after parsing.
using Action = std::function<Result<Exit>()>;
Action DeclareCompare(CLI::App& command);
Action DeclareExport(CLI::App& command);
Action DeclareTune(CLI::App& command);
Action DeclareOptimize(CLI::App& command);
Action DeclareRecord(CLI::App& command);
Action DeclareRun(CLI::App& command);
Action DeclareServe(CLI::App& command);
Action DeclareShow(CLI::App& command);
Action DeclareDoctor(CLI::App& command);

}  // namespace opmeter::cli
