#include "agent/installation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <vector>

#include "agent/folders.h"
#include "agent/os/os.h"
#include "base/os_children.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPMETER_RUNTIME(id)    \
  namespace opmeter::id {      \
  extern const Loader kLoader; \
  }
#include "runtimes/table.def"
#undef OPMETER_RUNTIME
// NOLINTEND(bugprone-macro-parentheses)

namespace opmeter::agent {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> PackageFolders(const fs::path& environment) {
  std::vector<fs::path> folders = EntriesStartingWith(environment / "lib", "python3");
  folders.push_back(environment / "Lib");  // As on Windows.
  for (fs::path& folder : folders) folder /= "site-packages";
  return folders;
}

// The folder that holds libexec/opmeter/opmeter-agent.
fs::path OwnPrefix() { return os::OwnProgram().parent_path().parent_path().parent_path(); }

Result<std::string> OutputOf(std::vector<std::string> command) {
  OPMETER_ASSIGN(auto pipe, os::MakePipe());
  OPMETER_ASSIGN(const int child, os::Spawn(std::move(command), {.output = pipe[1].get()}));
  pipe[1] = Descriptor();
  std::string output;
  std::array<char, 4096> block{};
  // The desk gives an agent ten seconds to end, so a program that hangs is ended before that.
  while (os::WaitToRead({pipe[0].get()}, std::chrono::seconds(9)) != 0) {
    const std::size_t size = os::ReadSome(pipe[0].get(), block);
    if (size == 0) break;
    output.append(block.data(), size);
  }
  os::EndChild(child);
  return output;
}

std::vector<fs::path> PackageFoldersOfPython() {
  // The first entry is the working folder, where nothing should be loaded from.
  const Result<std::string> output = OutputOf(
      {std::string(os::kPython), "-c",
       "import os, sys; sys.stdout.buffer.write(os.fsencode('\\n'.join(filter(None, sys.path))))"});
  std::vector<fs::path> folders;
  std::istringstream lines(output.ok() ? *output : "");
  for (std::string line; std::getline(lines, line);) folders.emplace_back(line);
  return folders;
}

std::optional<fs::path> LibraryIn(const fs::path& folder, const RuntimeInfo& package) {
  // A version may stand before the extension or after it. Some projects keep "lib" on Windows too.
  const std::string name = os::LibraryFileName(package.library);
  const std::size_t dot = name.find('.');
  for (const std::string start : {"", "lib"}) {
    for (const fs::path& file : EntriesStartingWith(folder, start + name.substr(0, dot + 1))) {
      if (file.filename().string().find(name.substr(dot)) != std::string::npos)
        return fs::absolute(file);
    }
  }
  return std::nullopt;
}

// A wheel's folder NAME stands beside NAME-VERSION.dist-info.
std::string WheelVersion(const fs::path& folder) {
  const std::string start = folder.filename().string() + "-";
  const std::vector<fs::path> records = EntriesStartingWith(folder.parent_path(), start);
  return records.size() == 1 && records[0].extension() == ".dist-info"
             ? records[0].stem().string().substr(start.size())
             : "";
}

RuntimeLocation LocationOf(const fs::path& library, std::string place) {
  return {library.string(), std::move(place), WheelVersion(library.parent_path())};
}

class Search {
 public:
  explicit Search(const Loader& loader) : loader_(loader), package_(loader.info) {}

  std::optional<RuntimeLocation> In(const std::vector<fs::path>& folders, std::string place) {
    for (const fs::path& packages : folders) {
      const fs::path native = packages / package_.folder;
      if (const std::optional<fs::path> library = LibraryIn(native, package_)) {
        RuntimeLocation location = LocationOf(*library, std::move(place));
        if (loader_.look_beside != nullptr) loader_.look_beside(packages.string(), location);
        return location;
      }
      if (std::error_code ignored; fs::exists(native, ignored)) old_wheel_ = packages;
    }
    return std::nullopt;
  }

  Status Failure(std::string_view message) const {
    if (old_wheel_.empty()) return NotFound(message);
    return NotFound(
        fmt::format("the {0} in {1} has no C library, which the wheel includes from version {2}; "
                    "run `pip install -U {0}`, or give a {3} with --runtime-lib",
                    package_.wheel, old_wheel_.string(), package_.oldest_wheel,
                    os::LibraryFileName(package_.library)));
  }

 private:
  const Loader& loader_;
  const RuntimeInfo& package_;
  fs::path old_wheel_;
};

// The library is beside the runtime's program, or in the lib folder of the program's prefix.
std::optional<RuntimeLocation> FindByProgram(const RuntimeInfo& package) {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path == nullptr || package.program.empty() ? "" : path);
  for (std::string folder; std::getline(folders, folder, os::kPathSeparator);) {
    std::error_code absent;
    const fs::path own =
        fs::canonical(fs::path(folder) / fmt::format("{}{}", package.program, os::kProgramEnding),
                      absent)
            .parent_path();
    if (absent || !fs::path(folder).is_absolute()) continue;
    for (const fs::path& place : {own, own.parent_path() / "lib", own.parent_path() / "lib64"}) {
      if (const auto library = LibraryIn(place, package))
        return LocationOf(*library, fmt::format("{} on the PATH", package.program));
    }
  }
  return std::nullopt;
}

// The desk's shell leaves a "~" that is quoted, and it means this machine's home.
fs::path WithHome(const fs::path& path) {
  const char* const home = std::getenv("HOME");
  if (home == nullptr || *path.begin() != "~") return path;
  return home + path.string().substr(1);
}

Result<RuntimeLocation> FindGiven(const Loader& loader, fs::path given) {
  const RuntimeInfo& package = loader.info;
  const std::string flag = "--runtime-lib";
  std::error_code error;
  const fs::file_status status = fs::status(given, error);
  if (error) return ErrorOf(error, flag + " " + given.string());
  if (!fs::is_directory(status)) {
    if (!given.filename().string().starts_with("python"))
      return LocationOf(fs::absolute(given), flag);
    // The environment of VENV/bin/python is VENV. Its links are not followed, as they lead out of
    // it.
    given = fs::absolute(given).parent_path().parent_path();
  }
  Search search(loader);
  if (auto found = search.In(PackageFolders(given), flag)) return *found;
  if (auto found = search.In({given}, flag)) return *found;
  for (const fs::path& folder : {given, given / "lib", given / "bin"}) {
    if (const auto library = LibraryIn(folder, package)) return LocationOf(*library, flag);
  }
  return search.Failure(fmt::format("{} {}: it holds no {}", flag, given.string(),
                                    os::LibraryFileName(package.library)));
}

}  // namespace

Result<const Loader*> LoaderOf(std::string_view runtime) {
#define OPMETER_RUNTIME(id) \
  if (runtime == #id) return &id::kLoader;
#include "runtimes/table.def"
#undef OPMETER_RUNTIME
  return Unsupported(fmt::format(
      "this agent does not know the runtime {}; install a newer opmeter-agent", runtime));
}

Result<RuntimeLocation> FindRuntime(const Loader& loader, const fs::path& given) {
  const RuntimeInfo& package = loader.info;
  if (!given.empty()) return FindGiven(loader, WithHome(given));
  Search search(loader);
  // The wheel's command is inside its package.
  if (std::error_code ignored; fs::exists(OwnPrefix() / "__init__.py", ignored)) {
    if (auto found = search.In({OwnPrefix().parent_path()}, "opmeter's Python environment"))
      return *found;
  }
  // A build folder is not inside an environment, and has a link to the one that serves it.
  for (const fs::path& own : {OwnPrefix(), OwnPrefix() / "python-env"}) {
    std::error_code ignored;
    const auto folders = PackageFolders(fs::weakly_canonical(own, ignored));
    if (auto found = search.In(folders, "opmeter's Python environment")) return *found;
  }
  if (const char* active = std::getenv("VIRTUAL_ENV"); active != nullptr && *active != '\0') {
    if (auto found = search.In(PackageFolders(active), "VIRTUAL_ENV")) return *found;
  }
  if (auto found = search.In(PackageFoldersOfPython(), fmt::format("{} on the PATH", os::kPython)))
    return *found;
  if (auto found = FindByProgram(package)) return *found;
  return search.Failure(
      fmt::format("{} was not found; run `pip install {}`, or give a {} with --runtime-lib",
                  package.title, package.wheel, os::LibraryFileName(package.library)));
}

}  // namespace opmeter::agent
