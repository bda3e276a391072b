#pragma once

#include <cstdint>
#include <string_view>

#include "recorder/memory.h"
#include "recorder/thread.h"
#include "wire/shapes.h"

namespace opmeter::recorder {

struct RunRequest {
  std::uint16_t model = 0;
  std::string_view shape;
  wire::ShapeClasses classes;
  std::uint32_t session_id = 0;
  Word number = 0;  // In its session, from 0.
  bool sampled = false;
  bool follows_slow_run = false;
};

// A run between its beginning and its end.
struct OpenedRun {
  Recording* recording = nullptr;
  Word handle = 0;
  wire::Label label{};
  Lane* lane = nullptr;
  Word first = 0;  // The number of the lane's first record in it.
  std::uint32_t operators_before = 0;
  std::uint32_t refused_before = 0;
  Word top_before = 0;
  bool follows_slow_run = false;
  bool is_debut = false;
  RunContext outer;
  char* shape = nullptr;  // A copy that it owns, if its row is that of a class.
  Word elements = 0;
  Word ended_before = 0;  // How many runs of the process had ended when it began.
  MemoryWatch memory;
};

OpenedRun BeginRun(Recording& recording, const RunRequest& request);
// On any thread. The run is counted with this length even if it found no slot.
// `failure` is the type of its error, or null. A run that `is_timed` counts in the latency, unless
// it failed. True if it is its model's slowest run so far.
bool EndRun(const OpenedRun& run, Word nanos, const char* failure, bool is_timed);
// After EndRun, or in its place if the recording has stopped.
void Release(OpenedRun& run);

// Counts a run whose operators are in the totals.
void AddDetail(wire::Model& model, bool cold, Word nanos);

}  // namespace opmeter::recorder
