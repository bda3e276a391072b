#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/cleanup.h"

namespace opmeter {

// A child process, in a process group of its own so that Ctrl-C reaches only the parent. It is
// killed when this object is destroyed. It starts with the signals that CleanUpOnSignals takes
// blocked, since one can reach it before it has left our group.
class Subprocess {
 public:
  // `command[0]` is looked for on the PATH. `descriptors` maps numbers in the child to ours; its
  // stdin, stdout and stderr are otherwise /dev/null. `settings` has NAME=VALUE entries that
  // replace the environment's.
  static Result<Subprocess> Start(std::vector<std::string> command,
                                  const std::map<int, int>& descriptors,
                                  std::vector<std::string> settings = {});

  pid_t pid() const { return pid_; }

  // Kills it if it still runs, and gives the wait status. Call it once.
  int Stop();

 private:
  explicit Subprocess(pid_t pid);

  pid_t pid_;
  Cleanup stop_;
};

// What the command writes to stdout, whatever its exit status.
Result<std::string> CaptureOutput(std::vector<std::string> command);

}  // namespace opmeter
