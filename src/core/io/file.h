#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>
#include <utility>

#include "base/descriptor.h"
#include "base/result.h"

namespace opmeter {

// Errors here say what went wrong; the caller adds which file it was.
Result<Descriptor> OpenToRead(const std::filesystem::path& path);
Status WriteAll(int descriptor, std::string_view bytes);

// A whole regular file, mapped read-only.
class MappedFile {
 public:
  static Result<MappedFile> Open(const std::filesystem::path& path);
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MappedFile& operator=(MappedFile&&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  explicit MappedFile(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes_;
};

// An error with the remedy, if these are the first bytes of a Git LFS pointer.
Status RefuseLfsPointer(std::string_view head);

}  // namespace opmeter
