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

// The folder that holds bin/opmeter.
fs::path Prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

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

std::optional<fs::path> LibraryIn(const fs::path& folder) {
  const std::vector<fs::path> libraries = EntriesStartingWith(folder, "libonnxruntime.so");
  return libraries.empty() ? std::nullopt : std::optional(fs::absolute(libraries.front()));
}

// The wheel onnxruntime-ep-NAME holds libonnxruntime_providers_NAME.so.
std::map<std::string, fs::path> PluginsIn(const fs::path& packages) {
  constexpr std::string_view kPackage = "onnxruntime_ep_";
  std::map<std::string, fs::path> plugins;
  for (const fs::path& package : EntriesStartingWith(packages, kPackage)) {
    const std::string name = package.filename().native().substr(kPackage.size());
    for (const fs::path& library :
         EntriesStartingWith(package, "libonnxruntime_providers_" + name)) {
      plugins.emplace(name, fs::absolute(library));
    }
  }
  return plugins;
}

class Search {
 public:
  std::optional<RuntimeLocation> In(const std::vector<fs::path>& folders, std::string place) {
    for (const fs::path& packages : folders) {
      const fs::path native = packages / "onnxruntime/capi";
      if (const std::optional<fs::path> library = LibraryIn(native)) {
        return RuntimeLocation{*library, std::move(place), PluginsIn(packages)};
      }
      if (std::error_code ignored; fs::exists(native, ignored)) old_wheel_ = packages;
    }
    return std::nullopt;
  }

  Status Failure(std::string_view message) const {
    if (old_wheel_.empty()) return NotFound(message);
    return NotFound(fmt::format(
        "the onnxruntime in {} has no C library, which wheels hold from 1.19; run `pip install -U "
        "onnxruntime`, or give a libonnxruntime.so with --runtime-lib",
        old_wheel_.native()));
  }

 private:
  fs::path old_wheel_;
};

Result<RuntimeLocation> FindGiven(const fs::path& given) {
  const std::string flag = "--runtime-lib";
  std::error_code error;
  const fs::file_status status = fs::status(given, error);
  if (error) return SystemError(error.value(), flag + " " + given.native());
  if (!fs::is_directory(status)) return RuntimeLocation{fs::absolute(given), flag};
  Search search;
  if (auto found = search.In(PackageFolders(given), flag)) return *found;
  for (const fs::path& folder : {given, given / "lib"}) {
    if (const auto library = LibraryIn(folder)) return RuntimeLocation{*library, flag};
  }
  return search.Failure(fmt::format("{} {}: it holds no libonnxruntime.so", flag, given.native()));
}

}  // namespace

fs::path WorkerProgram() { return Prefix() / "libexec/opmeter/opmeter-worker"; }

Result<RuntimeLocation> FindOnnxRuntime(const fs::path& given) {
  if (!given.empty()) return FindGiven(given);
  Search search;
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
      "ONNX Runtime was not found; run `pip install onnxruntime`, or give a libonnxruntime.so with "
      "--runtime-lib");
}

}  // namespace opmeter
