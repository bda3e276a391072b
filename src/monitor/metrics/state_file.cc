#include "monitor/metrics/state_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cerrno>

#include "base/hash.h"
#include "core/io/atomic_file.h"

namespace opmeter::metrics {
namespace {

namespace fs = std::filesystem;

// The first line. Change the number whenever what the monitor saves changes.
std::string FirstLine(std::uint64_t hash) { return fmt::format("opmeter state 2 {:016x}\n", hash); }

Descriptor OpenLockFile(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
}

}  // namespace

Descriptor StateFile::Lock() const {
  Descriptor lock = OpenLockFile(path_.native() + ".lock");
  flock(lock.get(), LOCK_EX);
  return lock;
}

Result<std::optional<std::string>> StateFile::LoadIfChanged() {
  if (std::error_code absent; !fs::exists(path_, absent)) return std::optional<std::string>();
  OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(path_));
  const std::string known = FirstLine(hash_);
  if (file.bytes().starts_with(known)) return std::optional<std::string>();
  const std::string_view content = file.bytes().substr(std::min(known.size(), file.bytes().size()));
  if (!file.bytes().starts_with(FirstLine(Hash(content))))
    return BadInput("it is damaged, or was written by a different release of opmeter");
  hash_ = Hash(content);
  return std::optional<std::string>(content);
}

Status StateFile::Save(std::string_view content) {
  const std::uint64_t hash = Hash(content);
  if (std::error_code absent; hash == hash_ && fs::exists(path_, absent)) return {};
  // A folder that others can write to may hold a link to a file of ours.
  if (std::error_code absent; fs::is_symlink(path_, absent))
    return BadInput("it is a symbolic link");
  OPMETER_ASSIGN(AtomicFile file, AtomicFile::Create(path_));
  OPMETER_TRY(file.Write(FirstLine(hash)));
  OPMETER_TRY(file.Write(content));
  OPMETER_TRY(file.CommitAtOnce());
  hash_ = hash;
  return {};
}

fs::path ClaimStateFile(const fs::path& folder, Descriptor& claim) {
  for (int place = 0;; ++place) {
    fs::path path = folder / fmt::format(".opmeter-serve-{}.state", place);
    claim = OpenLockFile(path.native() + ".claim");
    if (flock(claim.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return path;
  }
}

}  // namespace opmeter::metrics
