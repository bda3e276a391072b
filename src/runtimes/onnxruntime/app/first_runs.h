#pragma once

#include "app/telemetry/session.h"

namespace opmeter::hooks::ort {

// Without the plugin: the session's own profiler, for its first few runs. Its file is read into the
// recording and removed.
class FirstRuns {
 public:
  FirstRuns() = default;
  FirstRuns(const FirstRuns&) = delete;
  FirstRuns& operator=(const FirstRuns&) = delete;

  // Gives the prefix for that profiler.
  Result<TextBuffer> Start();

  // Whether this run is profiled. If so, Leave must follow it.
  bool Enter();
  // True after the last, once `end_profiling` has been called with no new run let in.
  bool Leave(auto end_profiling) {
    const Holding holding(lock_);
    --running_;
    if (!is_on_ || ++finished_ < (running_ == 0 ? kRuns : kMostRuns)) return false;
    end_profiling();
    atomic::Release(is_on_, false);
    return true;
  }

  // The runtime's session may be gone. If so, it has written its file.
  void Close(opmeter_session& session);

 private:
  static constexpr int kRuns = 4;
  // The profile is ended between runs, unless they go on overlapping for this long.
  static constexpr int kMostRuns = 32;

  TextBuffer folder_;
  std::int64_t process_ = 0;
  Lock lock_;
  bool is_on_ = false;
  int running_ = 0;
  int finished_ = 0;
};

}  // namespace opmeter::hooks::ort
