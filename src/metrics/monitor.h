#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "metrics/events.h"
#include "metrics/folder.h"
#include "metrics/ledger.h"

namespace opmeter::metrics {

// Turns recordings into metrics and events. Any thread may call it, but its callbacks may not.
class Monitor {
 public:
  struct Options {
    std::filesystem::path path;  // A folder, or one recording.
    std::size_t operator_names = 0;
    std::function<void(std::string_view)> warn;  // These two may be empty.
    std::function<bool(Event)> tell;             // False if it has no room.
  };

  explicit Monitor(const Options& options);

  void Refresh();
  // As of now.
  Snapshot Collect();
  // Goes on to another path, and keeps the sums.
  void Follow(const std::filesystem::path& path);
  // It does not wait for a reading of the folder, which may itself be waiting for the caller.
  void CountUndelivered(const std::string& signal, std::size_t count);

 private:
  struct Process {
    Marks marks;
    EventCursor cursor;
    bool is_live = false;
    bool has_ended = false;
    bool is_final = false;  // All of it has been counted, and its marks are gone.
  };

  void Take(const Reading& reading);
  void Retire(const std::string& id, Process& process, bool is_final);

  std::mutex losses_mutex_;
  std::map<std::string, std::size_t> losses_;

  std::mutex mutex_;
  EventSink tell_;
  Folder folder_;
  Ledger ledger_;
  // A recording counts once, however it is renamed, compressed or copied.
  std::map<std::string, Process> processes_;
  std::deque<std::string> ended_;   // Oldest first.
  std::deque<std::string> unsure_;  // Those that may be copies of live ones, and so may yet grow.
};

}  // namespace opmeter::metrics
