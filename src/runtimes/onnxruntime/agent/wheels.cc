#include "runtimes/onnxruntime/agent/wheels.h"

#include "agent/folders.h"
#include "agent/os/os.h"

namespace opmeter::onnxruntime {
namespace {

namespace fs = std::filesystem;
using agent::EntriesStartingWith;

// The wheel onnxruntime-ep-NAME, or onnxruntime-NAME, holds libonnxruntime_providers_NAME.so.
std::map<std::string, std::string> PluginsIn(const fs::path& packages) {
  std::map<std::string, std::string> plugins;
  for (const std::string_view start : {"onnxruntime_ep_", "onnxruntime_"}) {
    for (const fs::path& package : EntriesStartingWith(packages, start)) {
      const std::string name = package.filename().string().substr(start.size());
      const std::string file = os::LibraryFileName("libonnxruntime_providers_" + name);
      for (const fs::path& library : EntriesStartingWith(package, file.substr(0, file.rfind('.'))))
        plugins.emplace(name, fs::absolute(library).string());
    }
  }
  return plugins;
}

// NVIDIA's providers have no run path. Python users load their dependencies with preload_dlls().
// On Windows they are in the wheels' bin folders.
std::vector<std::string> LibraryFoldersIn(const fs::path& packages,
                                          const RuntimeLocation& location) {
  std::vector<fs::path> folders = {fs::path(location.library).parent_path()};
  for (const auto& [name, plugin] : location.plugins)
    folders.push_back(fs::path(plugin).parent_path());
  for (const fs::path& part : EntriesStartingWith(fs::absolute(packages) / "nvidia", ""))
    folders.insert(folders.end(), {part / "lib", part / "bin", part / "bin/x86_64"});
  for (const fs::path& part : EntriesStartingWith(fs::absolute(packages), "tensorrt")) {
    if (part.string().ends_with("_libs")) folders.push_back(part);
  }
  std::vector<std::string> found;
  for (const fs::path& folder : folders) {
    if (std::error_code absent; fs::is_directory(folder, absent)) found.push_back(folder.string());
  }
  return found;
}

}  // namespace

void LookBeside(const std::string& packages, RuntimeLocation& location) {
  location.plugins = PluginsIn(packages);
  location.library_folders = LibraryFoldersIn(packages, location);
}

}  // namespace opmeter::onnxruntime
