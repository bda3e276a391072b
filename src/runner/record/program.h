#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/result.h"

namespace opmeter {

struct RecordedProgram {
  std::vector<std::string> command;
  std::filesystem::path folder;  // Absolute.
  double budget = 0;
};

// Runs it with the hooks in its environment, calling `meanwhile` once a second, and gives its wait
// status. It has our streams and process group, and gets the signals that other processes send us.
// Those stay blocked afterwards. No other thread may be running.
Result<int> RunRecorded(const RecordedProgram& program, const std::function<void()>& meanwhile);

// Ends this process as that one ended.
[[noreturn]] void EndLike(int wait_status);

}  // namespace opmeter
