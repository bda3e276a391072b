#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace opmeter {

// Where models run, as --on names it.
struct Place {
  enum Kind : std::uint8_t { kLocal, kSsh, kCommand };

  // `text` is empty for this machine, "ssh://[USER@]HOST[:PORT]", or "exec:" and a shell command.
  static Result<Place> Parse(std::string_view text);

  Kind kind = kLocal;
  std::string name;  // For reports and messages: the text, with any secret in it masked.
  // Its standard streams lead to an agent, or to a shell on the machine.
  std::vector<std::string> command;
};

}  // namespace opmeter
