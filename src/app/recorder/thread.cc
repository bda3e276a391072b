#include "app/recorder/thread.h"

#include "base/atomic.h"
#include "base/os_process.h"

namespace opmeter::recorder {
namespace {

// Gives a lane its part of the file, when a thread first takes it. False if there is no room.
bool Furnish(Recording& recording, Lane& lane, Word index) {
  const Word first_slot = index * kSlotsPerLane;
  if (!recording.stored_lanes.Reach(index + 1) ||
      !recording.lane_slots.Reach(first_slot + kSlotsPerLane))
    return false;
  lane.slots = &recording.lane_slots[first_slot];
  for (Word i = 0; i < kSlotsPerLane; ++i)
    atomic::Store(lane.slots[i].handle, recording.FirstHandleOf(first_slot + i));
  lane.stored = &recording.stored_lanes[index];
  return true;
}

}  // namespace

#if defined(__GLIBC__)
[[gnu::tls_model("initial-exec")]]
#endif
constinit thread_local Thread this_thread;

void Join(Recording& recording) {
  this_thread = {.recording = &recording, .id = os::ThreadId()};
  for (Lane& lane : recording.lanes) {
    if (atomic::Load(lane.taken) || atomic::Swap(lane.taken, true)) continue;
    const Word index = &lane - recording.lanes.data();
    if (lane.stored == nullptr && !Furnish(recording, lane, index))
      return atomic::Release(lane.taken, false);
    this_thread.lane = &lane;
    this_thread.key = KeyOf(recording);
    this_thread.slots = lane.slots;
    this_thread.first_handle = wire::Slot::kOpen | index * kSlotsPerLane;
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
