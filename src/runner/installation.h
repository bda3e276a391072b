#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Where opmeter's own parts, and the runtimes, are on this machine.
namespace opmeter {

// The folder that holds bin/opmeter.
std::filesystem::path Prefix();
std::filesystem::path WorkerProgram();

// How a runtime is installed.
struct Package {
  std::string_view name;
  std::string_view title;
  std::string_view wheel;
  std::string_view folder;        // That holds the library, among a Python environment's packages.
  std::string_view library;       // The start of its file's name.
  std::string_view oldest_wheel;  // That has a library which opmeter can use.
};

struct RuntimeLocation {
  std::filesystem::path library;
  std::string found_in;                                  // Such as "VIRTUAL_ENV".
  std::string version;                                   // Of the wheel, if it is in one.
  std::map<std::string, std::filesystem::path> plugins;  // Installed beside it, by backend name.
  std::vector<std::string> library_folders;  // Of the wheels beside it that a backend may need.
};

// Takes the first of: `given`, which is a library or a Python environment or a folder that holds
// one; the Python environment that opmeter is installed in; VIRTUAL_ENV; python3 on the PATH.
Result<RuntimeLocation> FindRuntime(const Package& package, const std::filesystem::path& given);

}  // namespace opmeter
