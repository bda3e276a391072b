#include "formats/opr/kept_inputs.h"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <map>

namespace opmeter {

namespace fs = std::filesystem;

namespace {

std::vector<KeptInput> FilesLike(const fs::path& folder, const char* pattern) {
  std::error_code error;
  std::vector<KeptInput> files;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    std::error_code gone;
    KeptInput file{entry->path(), entry->file_size(gone)};
    if (!gone && fnmatch(pattern, file.path.filename().c_str(), FNM_EXTMATCH) == 0)
      files.push_back(std::move(file));
  }
  std::ranges::sort(files, {}, &KeptInput::path);
  return files;
}

// A process that is killed as it writes an input leaves a draft.
void RemoveOldDrafts(const fs::path& folder) {
  for (const KeptInput& draft : FilesLike(folder, ".+([0-9])-+([0-9a-f])-+([0-9]).draft")) {
    std::error_code gone;
    const fs::file_time_type written = fs::last_write_time(draft.path, gone);
    if (!gone && fs::file_time_type::clock::now() - written > std::chrono::minutes(1))
      fs::remove(draft.path, gone);
  }
}

}  // namespace

std::vector<KeptInput> KeptInputsBeside(const fs::path& recordings, std::string_view hash) {
  std::error_code error;
  std::vector<KeptInput> files =
      FilesLike((fs::is_directory(recordings, error) ? recordings : recordings.parent_path()) /
                    "inputs" / hash.substr(hash.find(':') + 1),
                "+([0-9])-+([0-9a-f])-?(slowest-)+([0-9]).npz");
  for (KeptInput& file : files) {
    const std::string name = file.path.filename();
    if (name.find("slowest") != std::string::npos)
      std::from_chars(&name[name.rfind('-') + 1], std::to_address(name.end()), file.slowest_ns);
  }
  return files;
}

InputThinner::InputThinner(fs::path folder, std::size_t most_for_a_model, std::uint64_t most_bytes)
    : folder_(std::move(folder)), most_for_a_model_(most_for_a_model), most_bytes_(most_bytes) {
  for (const KeptInput& file : KeptInputsBeside(folder_, "")) earlier_.insert(file.path);
}

std::uint64_t InputThinner::Thin() {
  RemoveOldDrafts(folder_ / "inputs");
  std::vector<KeptInput> files = KeptInputsBeside(folder_, "");
  // The most wanted come first. Among the rest, a hash favours no process.
  std::ranges::sort(files, std::greater(), [&](const KeptInput& file) {
    return std::tuple(!earlier_.contains(file.path), file.slowest_ns, hash_value(file.path));
  });
  struct Counts {
    std::size_t slowest = 0;
    std::size_t others = 0;
  };
  std::map<fs::path, Counts> models;
  std::uint64_t bytes = 0;
  for (const KeptInput& file : files) {
    bool is_spare = false;
    if (most_for_a_model_ > 0 && !earlier_.contains(file.path)) {
      Counts& counts = models[file.path.parent_path()];
      is_spare = file.slowest_ns > 0 ? ++counts.slowest > 1 : ++counts.others >= most_for_a_model_;
    }
    if (!is_spare && bytes + file.bytes <= most_bytes_) {
      bytes += file.bytes;
    } else if (std::error_code ignored; fs::remove(file.path, ignored) && !is_spare) {
      ++removed_;
    }
  }
  return bytes;
}

}  // namespace opmeter
