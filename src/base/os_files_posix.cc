#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/os.h"
#include "base/os_files.h"

namespace opmeter::os {
namespace {

// If the app has closed its standard streams, what it prints must not land in a file of ours.
int OpenToKeep(const char* path, int flags, mode_t mode = 0666) {
  const int file = open(path, flags | O_CLOEXEC, mode);
  if (file < 0 || file > STDERR_FILENO) return file;
  const int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(file);
  return moved;
}

// Writing reserves the blocks on every file system that can, which posix_fallocate does not.
Status WriteZeros(int file, std::size_t offset, std::size_t size) {
  // Not const, so that it takes no room in the library's file.
  static std::array<char, 65536> zeros;
  if (offset + size > FileSizeLimit()) return SystemError(EFBIG, "cannot write it");
  lseek(file, static_cast<off_t>(offset), SEEK_SET);
  for (std::size_t done = 0; done < size; done += zeros.size())
    OPMETER_TRY(Write(file, FirstOf({zeros.data(), zeros.size()}, size - done)));
  return {};
}

Result<std::span<std::byte>> MapAt(int file, std::size_t offset, std::size_t size) {
  int flags = file == kNoFile ? MAP_PRIVATE | MAP_ANON : MAP_SHARED;
#if defined(MAP_POPULATE)
  // So that the app's memory does not seem to grow as the ring first fills.
  flags |= MAP_POPULATE;
#endif
  void* memory =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file, static_cast<off_t>(offset));
  if (memory == MAP_FAILED) return SystemError(errno, "cannot map it");
  return std::span(static_cast<std::byte*>(memory), size);
}

}  // namespace

bool IsFolder(const char* path) {
  struct stat facts{};
  return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool Exists(const char* path) { return access(path, F_OK) == 0; }

bool IsLocked(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  const bool locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(file);
  return locked;
}

Status CheckWritable(const char* folder) {
  return access(folder, W_OK | X_OK) == 0 ? Status() : SystemError(errno, folder);
}

Status Rename(const char* from, const char* to) {
  return std::rename(from, to) == 0 ? Status() : SystemError(errno, to);
}

void Remove(const char* path) { std::remove(path); }

TextBuffer RealPath(const char* path) {
  char* real = realpath(path, nullptr);
  TextBuffer copy(real == nullptr ? path : real);
  std::free(real);
  return copy;
}

Result<int> CreateLocked(const char* path, std::size_t size) {
  const int file = OpenToKeep(path, O_RDWR | O_CREAT | O_EXCL);
  if (file < 0) return SystemError(errno, "cannot create it");
  flock(file, LOCK_EX | LOCK_NB);
  if (Status written = WriteZeros(file, 0, size); !written.ok()) {
    close(file);
    unlink(path);
    return written;
  }
  lseek(file, 0, SEEK_SET);
  return file;
}

KeptFile::KeptFile(int file) : file_(file) {
  struct stat facts{};
  fstat(file, &facts);
  device_ = static_cast<std::uint64_t>(facts.st_dev);
  number_ = facts.st_ino;
}

bool KeptFile::Is(int file) const {
  const KeptFile other(file);
  return file >= 0 && other.device_ == device_ && other.number_ == number_;
}

void KeptFile::Close() {
  if (Is(file_)) close(file_);
  file_ = kNoFile;
}

Result<std::span<std::byte>> KeptFile::ExtendAndMap(const char* path, std::size_t offset,
                                                    std::size_t size) const {
  // A copy, which the app cannot close meanwhile. Closing a copy of the app's own file would drop
  // the app's locks on it, so the first check comes before the copy.
  const int file = Is(file_) ? fcntl(file_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                             : OpenToKeep(path, O_RDWR | O_NONBLOCK);
  if (!Is(file)) {
    os::Close(file);
    return NotFound("the file can no longer be opened");
  }
  Status written = WriteZeros(file, offset, size);
  Result<std::span<std::byte>> added =
      written.ok() ? MapAt(file, offset, size) : std::move(written);
  if (!added.ok()) {
    // A reader passes over what is left if this fails.
    [[maybe_unused]] const int result = ftruncate(file, static_cast<off_t>(offset));
  }
  close(file);
  return added;
}

Result<int> CreatePrivate(const char* path) {
  const int file = OpenToKeep(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (file < 0) return SystemError(errno, path);
  return file;
}

void MakePrivateFolder(const char* path) { mkdir(path, 0700); }

std::size_t FileSizeLimit() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? std::min<rlim_t>(limit.rlim_cur, SIZE_MAX)
                                              : SIZE_MAX;
}

FolderLock::FolderLock(const char* folder) : file_(open(folder, O_RDONLY | O_CLOEXEC)) {
  for (int tries = 0; tries < 1000 && flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++tries)
    usleep(1000);
}

Result<int> OpenToAppend(const char* path) {
  const int file = OpenToKeep(path, O_WRONLY | O_CREAT | O_APPEND);
  if (file < 0) return SystemError(errno, path);
  return file;
}

Status Write(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return SystemError(errno, "cannot write it");
    bytes = After(bytes, std::max<ssize_t>(written, 0));
  }
  return {};
}

void Close(int file) {
  if (file != kNoFile) close(file);
}

Result<std::span<std::byte>> Map(int file, std::size_t size) { return MapAt(file, 0, size); }

void Detach(std::span<std::byte> memory) {
  // If it fails, the old mapping stays, which is harmless.
  [[maybe_unused]] const void* const same =
      mmap(memory.data(), memory.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_FIXED,
           -1, 0);
}

void Unmap(std::span<const std::byte> memory) {
  if (!memory.empty()) munmap(const_cast<std::byte*>(memory.data()), memory.size());
}

FileBytes::FileBytes(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return;
  if (struct stat facts{}; fstat(file, &facts) == 0 && S_ISREG(facts.st_mode)) {
    const auto size = static_cast<std::size_t>(facts.st_size);
    const void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (memory != MAP_FAILED) bytes_ = {static_cast<const char*>(memory), size};
  }
  close(file);
}

TextBuffer ReadStart(const char* path) {
  std::array<char, 4096> bytes{};
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const ssize_t size = read(file, bytes.data(), bytes.size());
  close(file);
  return TextBuffer({bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
}

Result<TextBuffer> MakeTemporaryFolder() {
  // `opmeter record` gives a folder that it removes, since a program may never close its sessions.
  const char* parent = std::getenv("OPMETER_SCRATCH");
  if (parent == nullptr || !IsFolder(parent)) parent = std::getenv("TMPDIR");
  TextBuffer path(parent == nullptr || *parent == '\0' ? "/tmp" : parent);
  if (path.Append("/opmeter-XXXXXX").empty()) return SystemError(ENOMEM, "a temporary folder");
  if (mkdtemp(const_cast<char*>(path.c_str())) == nullptr) return SystemError(errno, path.view());
  return path;
}

void ForEachIn(const char* folder, void* context, void (*visit)(void* context, const char* path)) {
  DIR* entries = opendir(folder);
  if (entries == nullptr) return;
  while (const dirent* entry = readdir(entries)) {
    if (entry->d_name[0] != '.')
      visit(context, TextBuffer().Print("%s/%s", folder, entry->d_name).c_str());
  }
  closedir(entries);
}

TextBuffer OwnFolder() {
  const char* module = Locate(reinterpret_cast<std::uintptr_t>(&OwnFolder)).module;
  // The program itself goes by the name that it was started with.
  const bool is_bare = OrEmpty(module).find('/') == std::string_view::npos;
  return TextBuffer(FolderOf(RealPath(is_bare ? "/proc/self/exe" : module).view()));
}

}  // namespace opmeter::os
