#pragma once

#include <cstdio>
#include <string_view>

#include "base/status.h"
#include "report/style.h"

namespace opmeter::cli {

// 80 columns and no colour in a pipe; the terminal's width, and colour unless NO_COLOR is set, on
// one.
Style StdoutStyle();
Style StderrStyle();

// stderr if it is a terminal, or else null.
std::FILE* ProgressTerminal();

// For text that report/ has made safe.
Status Print(std::string_view text);

// "prefix: text" on one line of stderr, whatever the text holds.
void PrintNotice(std::string_view prefix, std::string_view text);

}  // namespace opmeter::cli
