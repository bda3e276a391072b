#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "app/recorder/memory.h"
#include "app/recorder/thread.h"
#include "app/wire/shapes.h"

namespace opmeter::recorder {

struct RunRequest {
  std::uint16_t model = 0;
  std::string_view shape;
  wire::ShapeClasses classes;
  std::uint32_t session_id = 0;
  Word number = 0;  // In its session, from 0.
  bool sampled = false;
  bool follows_slow_run = false;
  std::int64_t tolerance_ns = 0;  // As in Thread.
};

// A run between its beginning and its end.
struct OpenedRun {
  Recording* recording = nullptr;
  Word handle = 0;
  wire::Label label{};
  Lane* lane = nullptr;
  wire::Series* series = nullptr;
  wire::Model* model = nullptr;
  Word first = 0;  // The number of the lane's first record in it.
  std::uint32_t operators_before = 0;
  std::uint32_t refused_before = 0;
  Word top_before = 0;
  bool follows_slow_run = false;
  bool is_debut = false;
  RunContext outer;
  char* shape = nullptr;  // A copy that it owns, if its row is that of a class.
  Word ended_before = 0;  // How many runs of the process had ended when it began.
  MemoryWatch memory;
};

struct RunOutcome {
  Word nanos = 0;
  Word elements = 0;              // Of its inputs.
  const char* failure = nullptr;  // The type of its error.
  bool is_timed = false;          // It counts in the latency, unless it failed.
};

OpenedRun BeginRun(Recording& recording, const RunRequest& request);
// On the run's own thread, before EndRun.
bool IsLeadIn(const OpenedRun& run);
// The model has pushed all that EndRun uses out of the caches.
void PrefetchForEnd(const OpenedRun& run);
// On any thread. The run is counted even if it found no slot. True if it is its model's slowest run
// so far.
bool EndRun(const OpenedRun& run, const RunOutcome& outcome);
// After EndRun, or in its place if the recording has stopped.
void Release(OpenedRun& run);

// A moving mean of the lengths of recent runs. It comes down at once from a slow first run, and
// goes up slowly.
inline std::int64_t FollowRecent(std::int64_t mean, std::int64_t length) {
  if (mean == 0 || length < mean / 2) return length;
  return mean + (std::min(length, 2 * mean) - mean) / 8;
}

// Counts a run whose operators are in the totals.
void AddDetail(wire::Model& model, bool cold, Word nanos);

}  // namespace opmeter::recorder
