#include "core/io/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

namespace opmeter {

Result<AtomicFile> AtomicFile::Create(const std::filesystem::path& path) {
  AtomicFile file;
  // A link is written through, not replaced.
  std::error_code error;
  file.path_ = std::filesystem::weakly_canonical(path, error);
  if (error) return SystemError(error.value(), "cannot write there");
  struct stat old{};
  const bool replaces = stat(file.path_.c_str(), &old) == 0;
  if (!file.path_.has_filename() || (replaces && !S_ISREG(old.st_mode))) {
    return BadInput("it is a folder or device; name a regular file");
  }
  file.draft_ = file.path_.parent_path() / fmt::format(".opmeter-{:08x}", std::random_device()());

  const auto lock = DeferSignals();
  file.file_ = Descriptor(open(file.draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.file_.get() < 0) return SystemError(errno, "cannot write there");
  file.remove_draft_ = Cleanup([draft = file.draft_] { unlink(draft.c_str()); });
  if (replaces) fchmod(file.file_.get(), old.st_mode & ACCESSPERMS);
  return file;
}

Status AtomicFile::Commit() {
  if (fsync(file_.get()) != 0) return SystemError(errno, "cannot write");
  return CommitAtOnce();
}

Status AtomicFile::CommitAtOnce() {
  const auto lock = DeferSignals();
  if (std::rename(draft_.c_str(), path_.c_str()) != 0) return SystemError(errno, "cannot write");
  remove_draft_.Cancel();
  return {};
}

}  // namespace opmeter
