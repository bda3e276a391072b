#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "core/profile/profile.h"

namespace opmeter::cli {

// The folder of `export --to parquet`. A Python that has pyarrow encodes its tables.
class ParquetFolder {
 public:
  // It finds that Python and checks the folder, so that neither fails after a long read.
  static Result<ParquetFolder> Open(const std::filesystem::path& path);

  // Recordings are to be as they were read, not merged. It says on stderr what it wrote.
  Status Write(const std::vector<Profile>& profiles, std::optional<std::uint64_t> warmup) const;

 private:
  ParquetFolder(std::filesystem::path path, std::string python)
      : path_(std::move(path)), python_(std::move(python)) {}

  std::filesystem::path path_;
  std::string python_;
};

}  // namespace opmeter::cli
