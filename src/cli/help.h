#pragma once

#include <CLI/CLI.hpp>

namespace opmeter::cli {

// Makes --help wrap descriptions to 80 columns. Call it before adding subcommands, which inherit
// the layout. Only the first line of a subcommand's description appears in the list of commands.
void UseWrappedHelp(CLI::App& app);

}  // namespace opmeter::cli
