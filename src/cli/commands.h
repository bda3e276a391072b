#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "base/result.h"

namespace opmeter::cli {

// Of a command that ran to its end.
enum class Exit : std::uint8_t { kDone = 0, kGateFailed = 1, kGateUnsure = 3 };

inline Result<Exit> ExitFor(Status status) {
  if (!status.ok()) return status;
  return Exit::kDone;
}

// Each declares its command's flags, and gives what to call once they are parsed.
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
