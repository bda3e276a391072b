#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "core/io/file.h"

namespace opmeter::metrics {

// Where a monitor keeps its counts between restarts. Several processes may share one.
class StateFile {
 public:
  explicit StateFile(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }

  // Other processes' Lock waits until the result is closed.
  Descriptor Lock() const;
  // Nothing if there is no file, or it holds what this object last loaded or saved. It is an error
  // if the file is damaged, or is another release's.
  Result<std::optional<std::string>> LoadIfChanged();
  Status Save(std::string_view content);

 private:
  std::filesystem::path path_;
  std::uint64_t hash_ = 0;  // Of the content that was last loaded or saved.
};

// A state file in the folder that no other running `serve` has. It stays this caller's until
// `claim` is closed.
std::filesystem::path ClaimStateFile(const std::filesystem::path& folder, Descriptor& claim);

}  // namespace opmeter::metrics
