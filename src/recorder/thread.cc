#include "recorder/thread.h"

#include "base/atomic.h"
#include "base/os_process.h"

namespace opmeter::recorder {

#if defined(__GLIBC__)
[[gnu::tls_model("initial-exec")]]
#endif
constinit thread_local Thread this_thread;

void Join(Recording& recording) {
  this_thread = {.recording = &recording, .id = os::ThreadId()};
  for (Lane& lane : recording.lanes) {
    if (atomic::Load(lane.taken) || atomic::Swap(lane.taken, true)) continue;
    this_thread.lane = &lane;
    this_thread.key = KeyOf(recording);
    this_thread.slots = lane.slots;
    this_thread.first_handle = wire::Slot::kOpen | (lane.slots - recording.slots.data());
    os::AskForThreadExit();
    return;
  }
}

void Leave() {
  if (Lane* lane = this_thread.lane) {
    atomic::Store(lane->run_first, 0);
    atomic::Release(lane->taken, false);
  }
  this_thread = {};
}

}  // namespace opmeter::recorder
