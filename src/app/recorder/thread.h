#pragma once

#include <cstdint>

#include "app/recorder/recording.h"

namespace opmeter::recorder {

// The run that a thread is in.
struct RunContext {
  Word handle = 0;
  void* sampler = nullptr;  // The hook that samples it, if that has asked to be found here.
  std::uint16_t model = wire::kNoModel;
  bool cold = false;
  bool is_lead_in = false;  // The hook met too great a backlog, and recorded no operator.
  std::uint32_t group = 0;  // The row whose tallies its operators go to, if it is a warm sample.
};

struct Thread {
  Recording* recording = nullptr;  // The recording that the other fields belong to.
  Lane* lane = nullptr;            // Null if there were none left.
  // For the quick path, where it has a lane.
  Word key = 0;
  wire::Slot* slots = nullptr;
  std::uint32_t first_handle = 0;    // The low bits of that of its first slot, when open.
  std::uint32_t operator_types = 0;  // kOperatorTypes, unless it is surely in no run.

  std::uint32_t id = 0;
  std::uint32_t operators = 0;  // How many it has recorded.
  Word covered = 0;             // The sum of their self times, in ticks.
  Word top = 0;                 // The innermost event from Push.
  std::uint32_t refused = 0;    // How many above that found no slot.
  RunContext run;
  // The most that a backlog may add to the sample that began last. 0 for no limit.
  std::int64_t tolerance_ns = 0;
  std::int64_t backlog_ns = 0;  // What the backlog added to the latest lead-in.
};

// glibc keeps room for a few such words in a library that is loaded late. Others refuse it.
#if defined(__GLIBC__)
[[gnu::tls_model("initial-exec")]]
#endif
extern constinit thread_local Thread this_thread;

inline Word KeyOf(const Recording& recording) { return Word{recording.generation} << 16; }

void Join(Recording& recording);
// Gives up the lane.
void Leave();

inline Thread& ThreadIn(Recording& recording) {
  if (this_thread.recording != &recording) [[unlikely]]
    Join(recording);
  return this_thread;
}

}  // namespace opmeter::recorder
