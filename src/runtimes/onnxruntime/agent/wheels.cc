#include "runtimes/onnxruntime/agent/wheels.h"

#include "agent/folders.h"

namespace opmeter::onnxruntime {
namespace {

namespace fs = std::filesystem;
using agent::EntriesStartingWith;

// The wheel onnxruntime-ep-NAME, or onnxruntime-NAME, holds libonnxruntime_providers_NAME.so.
std::map<std::string, std::string> PluginsIn(const fs::path& packages) {
  std::map<std::string, std::string> plugins;
  for (const std::string_view start : {"onnxruntime_ep_", "onnxruntime_"}) {
    for (const fs::path& package : EntriesStartingWith(packages, start)) {
      const std::string name = package.filename().native().substr(start.size());
      for (const fs::path& library :
           EntriesStartingWith(package, "libonnxruntime_providers_" + name)) {
        plugins.emplace(name, fs::absolute(library));
      }
    }
  }
  return plugins;
}

// NVIDIA's providers have no run path. Python users load their dependencies with preload_dlls().
std::vector<std::string> LibraryFoldersIn(const fs::path& packages,
                                          const RuntimeLocation& location) {
  std::vector<std::string> folders = {fs::path(location.library).parent_path()};
  for (const auto& [name, plugin] : location.plugins)
    folders.push_back(fs::path(plugin).parent_path());
  for (const fs::path& part : EntriesStartingWith(fs::absolute(packages) / "nvidia", ""))
    folders.push_back(part / "lib");
  for (const fs::path& part : EntriesStartingWith(fs::absolute(packages), "tensorrt")) {
    if (part.native().ends_with("_libs")) folders.push_back(part);
  }
  return folders;
}

}  // namespace

void LookBeside(const std::string& packages, RuntimeLocation& location) {
  location.plugins = PluginsIn(packages);
  location.library_folders = LibraryFoldersIn(packages, location);
}

}  // namespace opmeter::onnxruntime
