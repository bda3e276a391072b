#include "cli/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/io/file.h"
#include "report/text.h"

namespace opmeter::cli {
namespace {

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool IsTerminal(int descriptor) { return isatty(descriptor) == 1 && Environment("TERM") != "dumb"; }

Style StyleOf(int descriptor) {
  if (!IsTerminal(descriptor)) return {};
  winsize size{};
  ioctl(descriptor, TIOCGWINSZ, &size);
  return {std::max<std::size_t>(size.ws_col, Style::kNarrowest), Environment("NO_COLOR").empty()};
}

}  // namespace

Style StdoutStyle() { return StyleOf(STDOUT_FILENO); }
Style StderrStyle() { return StyleOf(STDERR_FILENO); }

std::FILE* ProgressTerminal() { return IsTerminal(STDERR_FILENO) ? stderr : nullptr; }

Status Print(std::string_view text) { return WriteAll(STDOUT_FILENO, text).WithContext("stdout"); }

void PrintNotice(std::string_view prefix, std::string_view text) {
  std::fputs(fmt::format("{}: {}\n", prefix, Printable(text)).c_str(), stderr);
}

}  // namespace opmeter::cli
