#pragma once

#include <sys/types.h>

#include <array>
#include <ctime>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "core/io/file.h"
#include "monitor/metrics/totals.h"

namespace opmeter::metrics {

enum class State : std::uint8_t { kLive, kClosed, kUnclosed, kSkipped };

struct Reading {
  const opr::Bytes& bytes;
  const opr::View& view;  // Without its records.
  Totals totals;
  State state{};
  bool just_ended = false;  // This file was live when it was last read.
  Nanos age{};              // Since the file was last written.
};

// Follows the recordings in a folder, at any depth, or one recording. A live one is held open, so
// it is followed to its end even if it is removed. Files are read and never mapped, so one that is
// cut short meanwhile is only an error.
class Folder {
 public:
  // `warn` hears once of each fault.
  Folder(std::filesystem::path path, std::function<void(std::string_view)> warn)
      : path_(std::move(path)), warn_(std::move(warn)) {}

  // Reads each live recording, and then the others that are new or have changed.
  void Sweep(const std::function<void(const Reading&)>& take);
  std::size_t Count(State state) const;
  const std::filesystem::path& path() const { return path_; }
  void set_path(std::filesystem::path path) { path_ = std::move(path); }

 private:
  using Stamp = std::array<std::int64_t, 3>;  // Size, and when it was changed.

  struct File {
    std::filesystem::path path;
    Descriptor held;
    Stamp stamp{};
    std::time_t written = 0;
    State state = State::kSkipped;
    bool is_listed = false;
    bool is_due = true;
    std::string fault;
  };

  Status List();
  Status Read(File& file, bool only_if_live, const std::function<void(const Reading&)>& take) const;
  void Warn(const Status& status, std::string_view context, std::string& last) const;

  std::filesystem::path path_;
  std::function<void(std::string_view)> warn_;
  std::map<std::pair<dev_t, ino_t>, File> files_;
  std::string fault_;
};

}  // namespace opmeter::metrics
