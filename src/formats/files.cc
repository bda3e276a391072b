#include "formats/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "base/os_files.h"
#include "core/profile/merge.h"
#include "core/profile/recorded.h"
#include "core/profile/validate.h"
#include "formats/content.h"
#include "formats/formats.h"
#include "formats/opr/reader.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

Result<std::vector<Profile>> ReadFile(const fs::path& path, bool to_save) {
  OPMETER_ASSIGN(Input input, Input::Open(path));
  OPMETER_TRY(input.Peek(kHeadSize).status());
  const bool is_live = opr::Recognises(input) && os::IsLocked(path.c_str());
  OPMETER_ASSIGN(std::vector<Profile> profiles, ReadProfiles(input));
  if (is_live) profiles[0].recorded->process->state = RecordedProcess::State::kLive;
  for (const Profile& profile : profiles) {
    if (profile.recorded && !to_save) std::string().swap(profile.recorded->process->bytes);
  }
  return profiles;
}

// "step2" comes before "step10".
Result<std::vector<fs::path>> FilesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  OPMETER_TRY(ListProfileFiles(folder, files));
  std::erase_if(files, [](const fs::path& file) {
    std::error_code dangling;
    return !fs::is_regular_file(file, dangling);
  });
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

class Collection {
 public:
  void Add(const fs::path& path, std::vector<Profile> profiles) {
    for (Profile& profile : profiles) {
      profile.source.file = path;
      const auto session = std::ranges::find_if(all_, [&](const Profile& other) {
        return profile.part == Part::kSample && other.part == Part::kSample &&
               SameGraph(other, profile);
      });
      if (session != all_.end()) {
        AppendRuns(*session, profile);
        ++joined_[session - all_.begin()];
      } else {
        (profile.part == Part::kCompanion ? companions_ : all_).push_back(std::move(profile));
      }
    }
  }

  Status AddFolder(const fs::path& folder, bool to_save) {
    OPMETER_ASSIGN(const std::vector<fs::path> files, FilesIn(folder).WithContext(folder.native()));
    std::vector<std::string> skipped;
    for (const fs::path& file : files) {
      Result<std::vector<Profile>> profiles = ReadFile(file, to_save).WithContext(file.native());
      if (profiles.ok()) {
        Add(file, *std::move(profiles));
      } else {
        skipped.emplace_back(profiles.status().message());
      }
    }
    if (skipped.size() == files.size()) {
      return BadInput(fmt::format("{}: it holds no profile{}", folder.native(),
                                  skipped.empty() ? "" : "; " + skipped[0]));
    }
    constexpr std::size_t kMostNamed = 5;
    if (skipped.size() > kMostNamed) {
      const std::size_t others = skipped.size() - kMostNamed;
      skipped.resize(kMostNamed);
      skipped.push_back(fmt::format("{} more in {}", others, folder.native()));
    }
    for (const std::string& why : skipped) notes_.push_back({"file_skipped", "skipped " + why});
    return {};
  }

  Result<std::vector<Profile>> Finish() && {
    for (const Profile& companion : companions_)
      OPMETER_TRY(Join(companion).WithContext(companion.source.file));
    OPMETER_CHECK(!all_.empty());
    for (const auto& [first, more] : joined_) {
      all_[first].warnings.push_back(
          {"files_joined", fmt::format("{} files that hold runs of one graph are shown as one "
                                       "profile; to see them separately, show one file at a time",
                                       more + 1)});
    }
    all_[0].warnings.insert(all_[0].warnings.end(), notes_.begin(), notes_.end());
    return std::move(all_);
  }

 private:
  // Joins the companion to a profile that it fits, preferring the profile whose path is most like
  // the companion's.
  Status Join(const Profile& companion) {
    const auto format = std::ranges::find(Formats(), companion.source.format, &Format::name);
    OPMETER_CHECK(format != Formats().end() && format->join != nullptr);
    std::multimap<std::ptrdiff_t, Profile*, std::greater<>> nearest;
    for (Profile& profile : all_) {
      const std::string& path = profile.source.file;
      if (profile.source.format != companion.source.format) continue;
      nearest.emplace(std::ranges::mismatch(path, companion.source.file).in1 - path.begin(),
                      &profile);
    }
    for (const auto& [likeness, profile] : nearest) {
      if (format->join(*profile, companion)) return Validate(*profile).WithContext("it is damaged");
    }
    if (!nearest.empty())
      return BadInput("it describes a different model from the profile that was given with it");
    // The file that has them may be the one that was skipped.
    return BadInput(
        "it has no operator times; give it together with the profile that has the times" +
        (notes_.empty() ? "" : " (" + notes_[0].message + ")"));
  }

  std::vector<Profile> all_;
  std::vector<Profile> companions_;
  std::map<std::size_t, std::size_t> joined_;
  std::vector<Warning> notes_;
};

}  // namespace

Status ListProfileFiles(const fs::path& path, std::vector<fs::path>& files) {
  constexpr std::size_t kMostFiles = 100'000;
  std::error_code error;
  Status unreadable;
  if (fs::is_regular_file(path, error)) {
    files.push_back(path);
    return {};
  }
  if (access(path.c_str(), R_OK) != 0) return SystemError(errno, "cannot list it");
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().native().starts_with('.') || opr::IsKeptInputs(*entry)) {
      entry.disable_recursion_pending();
    } else if (files.size() == kMostFiles) {
      return TooLarge(fmt::format("it holds more files than the limit of {}", kMostFiles));
    } else if (std::error_code gone; entry->is_directory(gone)) {
      if (access(entry->path().c_str(), R_OK | X_OK) != 0 && errno == EACCES)
        unreadable = SystemError(EACCES, "skipped " + entry->path().native());
    } else {
      files.push_back(entry->path());
    }
  }
  return error ? SystemError(error.value(), "cannot list it") : std::move(unreadable);
}

Result<std::vector<Profile>> ReadProfileFiles(std::span<const fs::path> paths, bool to_save) {
  Collection collection;
  for (const fs::path& path : paths) {
    if (std::error_code absent; fs::is_directory(path, absent)) {
      OPMETER_TRY(collection.AddFolder(path, to_save));
    } else {
      OPMETER_ASSIGN(std::vector<Profile> profiles,
                     ReadFile(path, to_save).WithContext(path.native()));
      collection.Add(path, std::move(profiles));
    }
  }
  return std::move(collection).Finish();
}

}  // namespace opmeter
