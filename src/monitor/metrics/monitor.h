#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "monitor/metrics/events.h"
#include "monitor/metrics/folder.h"
#include "monitor/metrics/ledger.h"
#include "monitor/metrics/state_file.h"

namespace opmeter::metrics {

// Turns recordings into metrics and events. Any thread may call it, but its callbacks may not.
class Monitor {
 public:
  struct Options {
    std::filesystem::path path;  // A folder, or one recording.
    std::size_t operator_names = 0;
    std::function<void(std::string_view)> warn;  // These two may be empty.
    std::function<bool(Event)> tell;             // False if it has no room.
    // Where the counts outlast this process, and the recordings that they came from. It may be
    // empty.
    std::filesystem::path state;
  };

  explicit Monitor(const Options& options);

  void Refresh();
  // As of now.
  Snapshot Collect();
  // Goes on to another path, and keeps the sums.
  void Follow(const std::filesystem::path& path);
  // The counts as they were last exported, so that a delta export goes on where it stopped.
  Moment exported();
  void SetExported(Moment moment);
  // Events that could not be sent before a stop wait in the state, for the next start to tell.
  void KeepUnsent(const std::vector<Event>& events);
  void TellUnsent();
  // It does not wait for a reading of the folder, which may itself be waiting for the caller.
  void CountUndelivered(const std::string& signal, std::size_t count);

 private:
  struct Process {
    Marks marks;
    EventCursor cursor;
    bool is_live = false;
    bool has_ended = false;
    bool is_final = false;  // All of it has been counted, and its marks are gone.

    // Whether it lives is found out again.
    void Fields(auto& archive) { archive(marks, cursor, has_ended, is_final); }
  };

  // These need the mutex. Update sweeps the folder between loading the state and saving it,
  // which it does if `must_save` or a process has ended.
  void Update(bool must_save);
  Status LoadState(StateFile& state);
  Status SaveState(StateFile& state);
  // Of a fault with the state file, unless it is the last one again.
  void Warn(const Status& fault, std::string_view consequence);
  void Sweep();
  void Take(const Reading& reading);
  void Retire(const std::string& id, Process& process, bool is_final);

  std::mutex losses_mutex_;
  std::map<std::string, std::size_t> losses_;

  std::mutex mutex_;
  std::size_t operator_names_;
  std::function<void(std::string_view)> warn_;
  std::optional<StateFile> state_;
  std::string state_fault_;
  bool has_swept_ = false;
  bool has_news_ = false;  // A process has ended since the state was saved.
  Moment exported_;
  std::vector<Event> unsent_;
  EventSink tell_;
  Folder folder_;
  Ledger ledger_;
  // A recording counts once, however it is renamed, compressed or copied.
  std::map<std::string, Process> processes_;
  std::deque<std::string> ended_;  // Oldest first.
  std::deque<std::string>
      unsure_;  // Recordings that may be copies of live recordings, and so may yet grow.
};

}  // namespace opmeter::metrics
