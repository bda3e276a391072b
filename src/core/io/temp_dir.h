#pragma once

#include <filesystem>

#include "base/result.h"
#include "core/io/cleanup.h"

namespace opmeter {

// A private folder under TMPDIR. It goes, with all that it holds, when this object does.
class TempDir {
 public:
  static Result<TempDir> Create();
  // Its path starts with the prefix.
  static Result<TempDir> CreateAt(const std::filesystem::path& prefix);

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit TempDir(std::filesystem::path path);

  std::filesystem::path path_;
  Cleanup remove_;
};

}  // namespace opmeter
