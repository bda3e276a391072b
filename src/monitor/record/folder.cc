#include "monitor/record/folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>

#include "app/wire/recording.h"
#include "base/os_files.h"
#include "core/io/atomic_file.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A file takes whole blocks of the disk.
std::uint64_t OnDisk(std::uint64_t bytes) {
  constexpr std::uint64_t kBlock = 4096;
  return (bytes + kBlock - 1) / kBlock * kBlock;
}

// The recordings in the folder, each under a name that compression does not change.
std::map<std::string, fs::path> RecordingsIn(const fs::path& folder) {
  std::map<std::string, fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (fnmatch("+([0-9])-+([0-9a-f])-+([0-9]).opr?(.zst)", name.c_str(), FNM_EXTMATCH) == 0)
      paths.emplace(name.substr(0, name.find('.')), entry->path());
  }
  return paths;
}

void WriteSignal(const fs::path& path, wire::Word signal) {
  const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  wire::Preamble preamble{};
  if (os::IsLocked(path.c_str()) ||
      pread(file.get(), &preamble, sizeof preamble, 0) != sizeof preamble ||
      preamble.version != wire::kVersion || preamble.closed != 0)
    return;
  // If this fails, the report only lacks the signal's name.
  [[maybe_unused]] const ssize_t written =
      pwrite(file.get(), &signal, sizeof signal, offsetof(wire::Header, signal));
}

}  // namespace

Result<RecordingFolder> RecordingFolder::Open(const fs::path& path, std::uint64_t most_bytes,
                                              std::size_t inputs_for_a_model) {
  std::error_code error;
  fs::create_directories(path, error);
  RecordingFolder folder;
  if (!error) folder.path_ = fs::canonical(path, error);
  if (error) return SystemError(error.value(), path.native());
  OPMETER_TRY(os::CheckWritable(path.c_str()));
  folder.most_bytes_ = most_bytes;
  folder.inputs_ = InputThinner(folder.path_, inputs_for_a_model, most_bytes / 2);
  for (const auto& [name, file] : RecordingsIn(folder.path_)) folder.earlier_.insert(name);
  return folder;
}

Status RecordingFolder::Compress(File& file) {
  OPMETER_ASSIGN(const MappedFile plain, MappedFile::Open(file.path));
  std::string packed(ZSTD_compressBound(plain.bytes().size()), '\0');
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), plain.bytes().data(), plain.bytes().size(), 1);
  OPMETER_CHECK(ZSTD_isError(size) == 0);
  const fs::path path = file.path.native() + ".zst";
  OPMETER_ASSIGN(AtomicFile out, AtomicFile::Create(path));
  OPMETER_TRY(out.Write({packed.data(), size}));
  // A young file is not on the disk yet either, and waiting would let a storm of forks get ahead.
  const bool is_young = fs::file_time_type::clock::now() - file.written < 30s;
  OPMETER_TRY(is_young ? out.CommitAtOnce() : out.Commit());
  std::error_code ignored;
  fs::last_write_time(path, file.written, ignored);
  fs::remove(std::exchange(file.path, path), ignored);
  file.bytes = OnDisk(size);
  return {};
}

void RecordingFolder::List() {
  constexpr std::size_t kMostHeld = 256;
  const std::map<std::string, fs::path> paths = RecordingsIn(path_);
  std::erase_if(files_, [&](const auto& file) { return !paths.contains(file.first); });
  for (const auto& [name, path] : paths) {
    File& file = files_[name];
    // The recording of a process that has ended does not change.
    if (!file.is_live && file.path == path) continue;
    const bool is_live = os::IsLocked(path.c_str());
    std::error_code gone;
    const std::uint64_t bytes = fs::file_size(path, gone);
    file = {path, fs::last_write_time(path, gone), gone ? 0 : OnDisk(bytes), is_live};
    if (!is_live) {
      held_.erase(name);
    } else if (!earlier_.contains(name) && !held_.contains(name) && held_.size() < kMostHeld) {
      held_.emplace(name, Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
    }
  }
  for (const auto& [name, file] : held_) was_disturbed_ |= !paths.contains(name);
}

void RecordingFolder::KeepUnderCap() {
  std::vector<File*> ended;
  for (auto& [name, file] : files_) {
    bytes_ += file.bytes;
    if (!file.is_live) ended.push_back(&file);
  }
  if (bytes_ <= most_bytes_) return;
  std::ranges::sort(ended, {}, &File::written);
  std::uint64_t packed = 0;
  for (File* file : ended) {
    if (bytes_ > most_bytes_ && !file->is_compressed()) {
      bytes_ -= file->bytes;
      // On a full disk, say, it stays as it is.
      static_cast<void>(Compress(*file));
      bytes_ += file->bytes;
    }
    packed += file->is_compressed() ? file->bytes : 0;
  }
  // Removing the rest would not help while live recordings alone pass the cap.
  for (File* file : ended) {
    if (bytes_ <= most_bytes_ || packed <= most_bytes_ / 4) return;
    if (std::error_code ignored; !file->is_compressed() || !fs::remove(file->path, ignored))
      continue;
    packed -= file->bytes;
    bytes_ -= file->bytes;
    ++removed_;
  }
}

void RecordingFolder::Sweep() {
  std::error_code error;
  was_disturbed_ |= fs::create_directories(path_, error);
  changed_ = fs::last_write_time(path_, error);
  swept_ = Now();
  List();
  bytes_ = inputs_.Thin();
  listing_ = Now() - swept_;
  KeepUnderCap();
}

Nanos RecordingFolder::Watch() {
  // More than a storm of forks has been seen to write.
  constexpr double kBytesPerSecond = 500e6;
  constexpr double kTolerated = 1.15;
  // Recordings grow, and inputs are added, with no change to the folder's own time.
  std::error_code absent;
  const bool has_changed = fs::last_write_time(path_, absent) != changed_;
  // A long list must not take a core from the program.
  const Nanos rest = has_changed
                         ? 8 * listing_
                         : std::max<Nanos>(100 * listing_, inputs_.expects_more() ? 0s : 1s);
  if (Now() - swept_ >= rest) Sweep();
  const std::chrono::duration<double> safe(
      (kTolerated * static_cast<double>(most_bytes_) - static_cast<double>(bytes_)) /
      kBytesPerSecond);
  return std::chrono::round<Nanos>(std::clamp<std::chrono::duration<double>>(safe, 10ms, 100ms));
}

void RecordingFolder::MarkStopped(pid_t pid, int signal) const {
  for (const auto& [name, path] : RecordingsIn(path_)) {
    const bool is_meant = pid == 0 ? !files_.contains(name) || files_.at(name).is_live
                                   : name.starts_with(fmt::format("{}-", pid));
    if (is_meant && !earlier_.contains(name) && path.extension() == ".opr")
      WriteSignal(path, signal);
  }
}

std::vector<fs::path> RecordingFolder::NewFiles() const {
  std::map<std::string, fs::path> found = RecordingsIn(path_);
  for (const auto& [name, file] : held_)
    found.emplace(name, fmt::format("/proc/self/fd/{}", file.get()));
  std::vector<fs::path> paths;
  for (const auto& [name, path] : found) {
    if (!earlier_.contains(name)) paths.push_back(path);
  }
  return paths;
}

}  // namespace opmeter
