#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/result.h"
#include "base/text_buffer.h"

namespace opmeter::os {

// A file is a descriptor, or on Windows a HANDLE, of which only the low 32 bits count.
inline constexpr int kNoFile = -1;

#if defined(_WIN32)
inline void* HandleOf(int file) { return reinterpret_cast<void*>(std::intptr_t{file}); }
inline int FileOf(void* handle) {
  return static_cast<int>(reinterpret_cast<std::intptr_t>(handle));
}

inline constexpr const char* kSeparator = "\\";
inline constexpr std::string_view kAnySeparator = "/\\";
#else
inline constexpr const char* kSeparator = "/";
inline constexpr char kAnySeparator = '/';
#endif

bool IsFolder(const char* path);
bool Exists(const char* path);
// Whether the system's loader may find a library there. On Android it also takes a path such as
// "base.apk!/lib/arm64-v8a/libname.so", of which only the archive is a file that can be looked for.
inline bool MayHoldLibrary(const char* path) {
  return Exists(path) || Exists(TextBuffer(FirstOf(path, OrEmpty(path).find("!/"))).c_str());
}
// Whether a process has it from CreateLocked.
bool IsLocked(const char* path);
Status CheckWritable(const char* folder);
Status Rename(const char* from, const char* to);
void Remove(const char* path);
// Without links or dots; or as it is, if it does not exist.
TextBuffer RealPath(const char* path);
// With its last separator. Empty for a bare name.
inline std::string_view FolderOf(std::string_view path) {
  return FirstOf(path, path.find_last_of(kAnySeparator) + 1);
}

// A new file, all of whose blocks are on the disk, so that a write to its pages cannot fail for
// lack of room.
Result<int> CreateLocked(const char* path, std::size_t size);

// A file that stays open, so that it can grow after it is removed or the app gives up its rights.
// On POSIX the app may close the descriptor and use its number for another file, which is never
// touched.
class KeptFile {
 public:
  KeptFile() = default;
  explicit KeptFile(int file);

  // Adds `size` bytes at `offset`, with their blocks on the disk, and maps them. `path` is tried if
  // the app has closed the descriptor.
  Result<std::span<std::byte>> ExtendAndMap(const char* path, std::size_t offset,
                                            std::size_t size) const;
  void Close();

 private:
  int file_ = kNoFile;
#if !defined(_WIN32)
  bool Is(int file) const;

  std::uint64_t device_ = 0;
  std::uint64_t number_ = 0;
#endif
};

// A new file, or a folder that may exist, that only its owner can read.
Result<int> CreatePrivate(const char* path);
void MakePrivateFolder(const char* path);
// The largest size that this process may give a file. Passing it ends the process.
std::size_t FileSizeLimit();
Result<int> OpenToAppend(const char* path);
// In one call to the system where it can, so that lines from several processes do not mix.
Status Write(int file, std::string_view bytes);
void Close(int file);

// Keeps other processes' FolderLocks out. It waits a second at most, and then goes on without.
class FolderLock {
 public:
  explicit FolderLock(const char* folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { Close(file_); }

 private:
  int file_;
};

// Zeroed memory, or a file's. It is never given back.
Result<std::span<std::byte>> Map(int file, std::size_t size);
// Cuts the memory off from its file, so that threads which still write to it do no harm. It is then
// zeroed, except on Windows.
void Detach(std::span<std::byte> memory);
void Unmap(std::span<const std::byte> memory);

// A whole file, mapped to read. Empty if it cannot be.
class FileBytes {
 public:
  explicit FileBytes(const char* path);
  FileBytes(const FileBytes&) = delete;
  FileBytes& operator=(const FileBytes&) = delete;
  ~FileBytes() { Unmap(std::as_bytes(std::span(bytes_))); }

  std::string_view view() const { return bytes_; }

 private:
  std::string_view bytes_;
};

// The start of a file that the kernel makes up. Windows has no such files, and lacks this function.
TextBuffer ReadStart(const char* path);

Result<TextBuffer> MakeTemporaryFolder();
// Calls `visit` with the path of each entry that is not hidden.
void ForEachIn(const char* folder, void* context, void (*visit)(void* context, const char* path));

// The folder, with its last separator, of the program or library that holds this code.
TextBuffer OwnFolder();

}  // namespace opmeter::os
