#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "analysis/summary.h"
#include "core/io/atomic_file.h"
#include "runtimes/driver.h"

namespace opmeter {
struct PageContent;
}

namespace opmeter::cli {

struct WarnedOf {
  const Source& source;
  const std::string& file;
  std::span<const Warning> warnings;
};

// Prints each warning on a line of stderr, prefixed with its file or phase unless it applies to
// all.
void PrintWarnings(std::span<const WarnedOf> results);
void PrintWarnings(std::span<const Summary> summaries);

// -o, which saves profiles.
class SavedOutput {
 public:
  void Declare(CLI::App& command, const std::string& help);
  // Finds out before any work whether the file can be written, and that it is none of `sources`.
  Status Open(std::span<const std::filesystem::path> sources);
  bool is_wanted() const { return !path_.empty(); }
  Status Save(std::span<const Profile> profiles);

 private:
  std::string path_;
  std::optional<AtomicFile> file_;
};

// --html, which writes the report.
class HtmlOutput {
 public:
  CLI::Option* Declare(CLI::App& command);
  // Makes the same checks as SavedOutput::Open.
  Status Open(std::span<const std::filesystem::path> sources);
  bool is_wanted() const { return !path_.empty(); }
  // `profiles` are those of the content's summaries. The details are added here.
  Status Save(std::span<const Profile> profiles, PageContent content);

 private:
  std::string path_;
  std::optional<AtomicFile> file_;
};

// The flags that say what to print and save, which `run` and `show` share.
class Output {
 public:
  void Declare(CLI::App& command);

  Status Open(std::span<const std::filesystem::path> sources);
  // The JSON of a sweep is an array even if only one size ran.
  void AlwaysArray() { always_array_ = true; }
  bool shows_memory() const { return by_ == "memory"; }
  bool saves() const { return saved_.is_wanted(); }
  Status Write(std::vector<Profile> profiles, std::optional<std::uint64_t> warmup);

 private:
  std::vector<TableRequest> Tables() const;
  Status WriteStyled(std::span<const Profile> profiles, std::optional<std::uint64_t> warmup);

  bool json_ = false;
  bool always_array_ = false;
  std::string by_;
  const OwnTable* style_ = nullptr;
  std::size_t top_ = 0;
  SavedOutput saved_;
  HtmlOutput html_;
};

}  // namespace opmeter::cli
