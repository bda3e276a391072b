#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "analysis/summary.h"
#include "io/atomic_file.h"

namespace opmeter::cli {

// The flags that say what to print and save, which `run` and `show` share.
class Output {
 public:
  void Declare(CLI::App& command);

  // Finds out before any work whether the file can be written, and that it is none of `sources`.
  Status Open(std::span<const std::filesystem::path> sources);
  // The JSON of a sweep is an array even if only one size ran.
  void AlwaysArray() { always_array_ = true; }
  Status Write(std::span<const Profile> profiles, std::optional<std::uint64_t> warmup);

 private:
  std::vector<TableRequest> Tables() const;
  Status Save(std::span<const Profile> profiles);
  Status WriteStyled(std::span<const Profile> profiles, std::optional<std::uint64_t> warmup);

  bool json_ = false;
  bool always_array_ = false;
  std::string path_;
  std::string by_;
  std::string style_;
  std::size_t top_ = 0;
  std::optional<AtomicFile> file_;
};

}  // namespace opmeter::cli
