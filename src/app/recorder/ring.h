#pragma once

#include "app/recorder/recording.h"
#include "base/atomic.h"

// Finished events. Each lane fills a chunk of its own, and then takes the oldest.
namespace opmeter::recorder {

// False if every chunk is another lane's.
bool TakeNextChunk(Recording& recording, Lane& lane);

// x86-64 has had this since 2014, and passes over it before, but compilers do not assume so.
inline void PrefetchToWrite(const void* address) {
#if defined(__x86_64__)
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

// The lane's chunk has room.
inline void Put(Lane& lane, const wire::Record& record) {
  wire::Record* const place = lane.next++;
  PrefetchToWrite(reinterpret_cast<char*>(place) + 512);
  *place = record;
  atomic::Release(lane.head->state, ++lane.state);
}

// A thread with no lane only counts the loss.
inline void Append(Recording& recording, Lane* lane, const wire::Record& record) {
  if (lane != nullptr && (lane->next != lane->end || TakeNextChunk(recording, *lane))) {
    Put(*lane, record);
  } else {
    atomic::Add(recording.header->preamble.dropped, 1);
  }
}

}  // namespace opmeter::recorder
