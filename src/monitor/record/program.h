#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "core/io/temp_dir.h"

namespace opmeter {

// What the hooks in a recorded program are told.
struct HookSettings {
  std::filesystem::path folder;  // Absolute.
  double budget = 0;
  std::uint64_t file_bytes = 0;
  std::uint64_t keep_inputs = 0;
  std::uint64_t input_bytes = 0;  // The most for one run's inputs.
  bool error_messages = false;
};

// Puts the hooks in this process's environment, for its children. On an error it changes nothing.
// The result is the hooks' scratch folder, if one could be made, and must outlast the children.
Result<std::optional<TempDir>> InstallHooks(const HookSettings& settings);

struct Ending {
  pid_t pid = 0;
  int wait_status = 0;
  int group_signal = 0;  // The signal that the process group was sent just before, or 0.
};

// Blocks the signals that RunProgram passes on, for good. Call it before anything that must not be
// left behind. It gives the mask for the program. No other thread may be running.
sigset_t BlockSignals();

// Runs the program, and calls `meanwhile` again after each wait that it gives. The program has our
// streams and process group, and gets the signals that other processes send us.
Result<Ending> RunProgram(const std::vector<std::string>& command, const sigset_t& mask,
                          const std::function<Nanos()>& meanwhile);

// Ends this process as that one ended.
[[noreturn]] void EndLike(int wait_status);

}  // namespace opmeter
