#pragma once

#include <cstdio>
#include <string_view>

#include "base/status.h"
#include "report/style.h"

namespace opmeter::cli {

// A pipe gets 80 columns and no colour. A terminal gets its own width, and colour unless NO_COLOR
// is set.
Style StdoutStyle();
Style StderrStyle();

// stderr if it is a terminal, or else null.
std::FILE* ProgressTerminal();

// For text that report/ has made safe.
Status Print(std::string_view text);

// "prefix: text" on one line of stderr, whatever the text holds.
void PrintNotice(std::string_view prefix, std::string_view text);

}  // namespace opmeter::cli
