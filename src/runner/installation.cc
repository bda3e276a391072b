#include "runner/installation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <vector>

#include "io/subprocess.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> EntriesStartingWith(const fs::path& folder, std::string_view start) {
  std::vector<fs::path> entries;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    if (entry.path().filename().native().starts_with(start)) entries.push_back(entry.path());
  }
  std::ranges::sort(entries);
  return entries;
}

std::vector<fs::path> PackageFolders(const fs::path& environment) {
  std::vector<fs::path> folders = EntriesStartingWith(environment / "lib", "python3");
  for (fs::path& folder : folders) folder /= "site-packages";
  return folders;
}

std::vector<fs::path> PackageFoldersOfPython() {
  // The first entry is the working folder, where nothing should be loaded from.
  const Result<std::string> output =
      CaptureOutput({"python3", "-c", "import sys; print(*filter(None, sys.path), sep='\\n')"});
  std::vector<fs::path> folders;
  std::istringstream lines(output.ok() ? *output : "");
  for (std::string line; std::getline(lines, line);) folders.emplace_back(line);
  return folders;
}

std::optional<fs::path> LibraryIn(const fs::path& folder, const Package& package) {
  const std::vector<fs::path> libraries = EntriesStartingWith(folder, package.library);
  return libraries.empty() ? std::nullopt : std::optional(fs::absolute(libraries.front()));
}

// A wheel's folder NAME stands beside NAME-VERSION.dist-info.
std::string WheelVersion(const fs::path& folder) {
  const std::string start = folder.filename().native() + "-";
  const std::vector<fs::path> records = EntriesStartingWith(folder.parent_path(), start);
  return records.size() == 1 && records[0].extension() == ".dist-info"
             ? records[0].stem().native().substr(start.size())
             : "";
}

RuntimeLocation LocationOf(const fs::path& library, std::string place) {
  return {library, std::move(place), WheelVersion(library.parent_path())};
}

// The wheel onnxruntime-ep-NAME, or onnxruntime-NAME, holds libonnxruntime_providers_NAME.so.
std::map<std::string, fs::path> PluginsIn(const fs::path& packages) {
  std::map<std::string, fs::path> plugins;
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
  std::vector<std::string> folders = {location.library.parent_path()};
  for (const auto& [name, plugin] : location.plugins) folders.push_back(plugin.parent_path());
  for (const fs::path& part : EntriesStartingWith(fs::absolute(packages) / "nvidia", ""))
    folders.push_back(part / "lib");
  for (const fs::path& part : EntriesStartingWith(fs::absolute(packages), "tensorrt")) {
    if (part.native().ends_with("_libs")) folders.push_back(part);
  }
  return folders;
}

class Search {
 public:
  explicit Search(const Package& package) : package_(package) {}

  std::optional<RuntimeLocation> In(const std::vector<fs::path>& folders, std::string place) {
    for (const fs::path& packages : folders) {
      const fs::path native = packages / package_.folder;
      if (const std::optional<fs::path> library = LibraryIn(native, package_)) {
        RuntimeLocation location = LocationOf(*library, std::move(place));
        if (package_.name == "onnxruntime") {
          location.plugins = PluginsIn(packages);
          location.library_folders = LibraryFoldersIn(packages, location);
        }
        return location;
      }
      if (std::error_code ignored; fs::exists(native, ignored)) old_wheel_ = packages;
    }
    return std::nullopt;
  }

  Status Failure(std::string_view message) const {
    if (old_wheel_.empty()) return NotFound(message);
    return NotFound(
        fmt::format("the {0} in {1} has no C library, which wheels hold from {2}; run `pip install "
                    "-U {0}`, or give a {3} with --runtime-lib",
                    package_.wheel, old_wheel_.native(), package_.oldest_wheel, package_.library));
  }

 private:
  const Package& package_;
  fs::path old_wheel_;
};

Result<RuntimeLocation> FindGiven(const Package& package, const fs::path& given) {
  const std::string flag = "--runtime-lib";
  std::error_code error;
  const fs::file_status status = fs::status(given, error);
  if (error) return SystemError(error.value(), flag + " " + given.native());
  if (!fs::is_directory(status)) return LocationOf(fs::absolute(given), flag);
  Search search(package);
  if (auto found = search.In(PackageFolders(given), flag)) return *found;
  for (const fs::path& folder : {given, given / "lib"}) {
    if (const auto library = LibraryIn(folder, package)) return LocationOf(*library, flag);
  }
  return search.Failure(
      fmt::format("{} {}: it holds no {}", flag, given.native(), package.library));
}

}  // namespace

fs::path Prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

fs::path WorkerProgram() { return Prefix() / "libexec/opmeter/opmeter-worker"; }

Result<RuntimeLocation> FindRuntime(const Package& package, const fs::path& given) {
  if (!given.empty()) return FindGiven(package, given);
  Search search(package);
  // The wheel's command is inside its package.
  if (std::error_code ignored; fs::exists(Prefix() / "__init__.py", ignored)) {
    if (auto found = search.In({Prefix().parent_path()}, "opmeter's Python environment"))
      return *found;
  }
  // A build folder is not inside an environment, and has a link to the one that serves it.
  for (const fs::path& own : {Prefix(), Prefix() / "python-env"}) {
    std::error_code ignored;
    const auto folders = PackageFolders(fs::weakly_canonical(own, ignored));
    if (auto found = search.In(folders, "opmeter's Python environment")) return *found;
  }
  if (const char* active = std::getenv("VIRTUAL_ENV"); active != nullptr && *active != '\0') {
    if (auto found = search.In(PackageFolders(active), "VIRTUAL_ENV")) return *found;
  }
  if (auto found = search.In(PackageFoldersOfPython(), "python3 on the PATH")) return *found;
  return search.Failure(
      fmt::format("{} was not found; run `pip install {}`, or give a {} with --runtime-lib",
                  package.title, package.wheel, package.library));
}

}  // namespace opmeter
