#pragma once

#include <filesystem>
#include <string_view>

#include "base/result.h"
#include "core/io/cleanup.h"
#include "core/io/file.h"

namespace opmeter {

// A file that appears whole or not at all. Until Commit, what was at the path stays as it is.
class AtomicFile {
 public:
  static Result<AtomicFile> Create(const std::filesystem::path& path);

  Status Write(std::string_view bytes) { return WriteAll(file_.get(), bytes); }
  // It waits until the file is on the disk.
  Status Commit();
  // For a file that a power cut may take.
  Status CommitAtOnce();

 private:
  AtomicFile() = default;

  std::filesystem::path path_;
  std::filesystem::path draft_;
  Descriptor file_;
  Cleanup remove_draft_;
};

}  // namespace opmeter
