#pragma once

#include <cstdint>

#include "app/recorder/thread.h"
#include "base/atomic.h"
#include "opmeter/recorder.h"

// Events whose rows are known, for sessions and hooks. Nothing here takes a lock or allocates.
namespace opmeter::recorder {

struct Event {
  std::uint32_t row = 0;
  unsigned flags = 0;
  Word metadata1 = 0;
  Word metadata2 = 0;
  std::uint32_t group = 0;  // Of an operator in a warm sample: see RunContext.
};

inline constexpr unsigned kOperatorTypes = OPMETER_EVENT_OPERATOR |
                                           OPMETER_EVENT_DELEGATE_OPERATOR |
                                           OPMETER_EVENT_DELEGATE_PROFILED_OPERATOR;

inline void Describe(wire::Slot& slot, wire::Label label, Word metadata1, Word metadata2) {
  atomic::Store(slot.record.metadata1, metadata1);
  atomic::Store(slot.record.metadata2, metadata2);
  atomic::Store(slot.record.label.bits, label.bits);
}

// The public begin and end, in every case.
Word BeginTagged(opmeter_tag* tag, std::uint16_t type, Word metadata1, Word metadata2);
void EndAny(Word handle);

// 0 if too many are open, which is counted.
Word Begin(Recording& recording, const Event& event);
// False if it was not open. It has at least these flags.
bool End(Recording& recording, Word handle, unsigned flags = 0, wire::Record* copy = nullptr);
// Closes it, and records nothing.
void Cancel(Recording& recording, Word handle);

// An event that is over. An operator counts as lying inside those that this thread has open, and as
// holding those that it has recorded since Thread::covered had this value.
void AddFinished(Recording& recording, const Event& event, Word start, Word ticks,
                 Word covered_before);

// For a runtime that names an operator only at its end, and gives no handle. With `is_sure` the
// event is what it will prove to be, and tracers are told now.
void Push(Recording& recording, const Event& event, bool is_sure);
// Ends the thread's innermost at this time, as this event, or with null as nothing.
void Pop(Recording& recording, const Event* event, Word now);

void AddToTotals(wire::Totals& totals, Word ticks, Word self_ticks);

// The run that this thread has begun, if that is still open.
const RunContext* OpenRun(Recording& recording);

}  // namespace opmeter::recorder
