#include "core/io/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace opmeter {

Result<Descriptor> OpenToRead(const std::filesystem::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return SystemError(errno, "cannot open it");
  return file;
}

Status WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return SystemError(errno, "cannot write");
    if (written > 0) bytes.remove_prefix(written);
  }
  return {};
}

Result<MappedFile> MappedFile::Open(const std::filesystem::path& path) {
  // Checked before opening, which would wait for ever on a pipe that has no writer.
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return SystemError(errno, "cannot open it");
  if (S_ISDIR(facts.st_mode)) return BadInput("it is a folder; name a file");
  if (!S_ISREG(facts.st_mode)) return BadInput("it is a pipe or device; name a regular file");
  OPMETER_ASSIGN(const Descriptor file, OpenToRead(path));
  const auto size = static_cast<std::size_t>(facts.st_size);
  if (size == 0) return MappedFile({});
  const void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) return SystemError(errno, "cannot read it");
  return MappedFile({static_cast<const char*>(address), size});
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

Status RefuseLfsPointer(std::string_view head) {
  if (!head.starts_with("version https://git-lfs.github.com/spec/")) return {};
  return BadInput("it is a Git LFS pointer; run `git lfs pull` to get the real file");
}

}  // namespace opmeter
