#include "runner/record/folder.h"

#include <fnmatch.h>
#include <zstd.h>

#include <algorithm>

#include "base/os_files.h"
#include "io/atomic_file.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

struct Stored {
  fs::path path;
  std::string name;  // The same once it is compressed.
  fs::file_time_type written;
  std::uint64_t bytes = 0;

  bool is_compressed() const { return path.extension() == ".zst"; }
};

// Oldest first.
std::vector<Stored> List(const fs::path& folder) {
  std::vector<Stored> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (fnmatch("+([0-9])-+([0-9a-f])-+([0-9]).opr?(.zst)", name.c_str(), FNM_EXTMATCH) != 0)
      continue;
    std::error_code gone;
    Stored file{entry->path(), name.substr(0, name.find('.')), entry->last_write_time(gone),
                entry->file_size(gone)};
    if (!gone) files.push_back(std::move(file));
  }
  std::ranges::sort(files, {}, &Stored::written);
  return files;
}

Status Compress(Stored& file) {
  OPMETER_ASSIGN(const MappedFile plain, MappedFile::Open(file.path));
  std::string packed(ZSTD_compressBound(plain.bytes().size()), '\0');
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), plain.bytes().data(), plain.bytes().size(), 1);
  OPMETER_CHECK(ZSTD_isError(size) == 0);
  const fs::path path = file.path.native() + ".zst";
  OPMETER_ASSIGN(AtomicFile out, AtomicFile::Create(path));
  OPMETER_TRY(out.Write({packed.data(), size}));
  OPMETER_TRY(out.Commit());
  std::error_code ignored;
  fs::last_write_time(path, file.written, ignored);
  fs::remove(std::exchange(file.path, path), ignored);
  file.bytes = size;
  return {};
}

}  // namespace

Result<RecordingFolder> RecordingFolder::Open(const fs::path& path, std::uint64_t most_bytes) {
  std::error_code error;
  fs::create_directories(path, error);
  RecordingFolder folder;
  if (!error) folder.path_ = fs::canonical(path, error);
  if (error) return SystemError(error.value(), path.native());
  OPMETER_TRY(os::CheckWritable(path.c_str()));
  folder.most_bytes_ = most_bytes;
  for (const Stored& file : List(folder.path_)) folder.earlier_.insert(file.name);
  return folder;
}

void RecordingFolder::KeepUnderCap() {
  std::vector<Stored> files = List(path_);
  std::uint64_t bytes = 0;
  for (const Stored& file : files) bytes += file.bytes;
  for (Stored& file : files) {
    if (bytes <= most_bytes_) return;
    if (file.is_compressed() || os::IsLocked(file.path.c_str())) continue;
    bytes -= file.bytes;
    // On a full disk, say, it stays as it is.
    static_cast<void>(Compress(file));
    bytes += file.bytes;
  }
  // Removing what is left would not help while live ones alone pass the cap.
  std::uint64_t packed = 0;
  for (const Stored& file : files) packed += file.is_compressed() ? file.bytes : 0;
  const std::uint64_t room =
      std::max(most_bytes_ - std::min(most_bytes_, bytes - packed), most_bytes_ / 4);
  for (const Stored& file : files) {
    if (std::error_code ignored;
        packed <= room || !file.is_compressed() || !fs::remove(file.path, ignored))
      continue;
    packed -= file.bytes;
    ++removed_;
  }
}

std::vector<fs::path> RecordingFolder::NewFiles() const {
  std::vector<fs::path> paths;
  for (const Stored& file : List(path_)) {
    if (!earlier_.contains(file.name)) paths.push_back(file.path);
  }
  return paths;
}

}  // namespace opmeter
