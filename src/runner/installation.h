#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "base/result.h"

// Where opmeter's own parts, and the runtimes, are on this machine.
namespace opmeter {

std::filesystem::path WorkerProgram();

struct RuntimeLocation {
  std::filesystem::path library;
  std::string found_in;                                  // Such as "VIRTUAL_ENV".
  std::map<std::string, std::filesystem::path> plugins;  // Installed beside it, by backend name.
};

// Takes the first of: `given`, which is a library or a Python environment or a folder that holds
// one; the Python environment that opmeter is installed in; VIRTUAL_ENV; python3 on the PATH.
Result<RuntimeLocation> FindOnnxRuntime(const std::filesystem::path& given);

}  // namespace opmeter
