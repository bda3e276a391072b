#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"

namespace opmeter {

// A folder that processes record into. It touches only files that are named as the recorder names
// them, and none whose process lives.
class RecordingFolder {
 public:
  // It is made if it does not exist.
  static Result<RecordingFolder> Open(const std::filesystem::path& path, std::uint64_t most_bytes);

  const std::filesystem::path& path() const { return path_; }

  // Past the cap, it compresses the oldest recordings. Only if that is not enough does it remove
  // any.
  void KeepUnderCap();
  std::size_t removed() const { return removed_; }

  // Those that were not there when it was opened.
  std::vector<std::filesystem::path> NewFiles() const;

 private:
  std::filesystem::path path_;
  std::uint64_t most_bytes_ = 0;
  std::set<std::string> earlier_;
  std::size_t removed_ = 0;
};

}  // namespace opmeter
