#include "app/recorder/events.h"

#include <algorithm>

#include "app/recorder/lifetime.h"
#include "app/recorder/names.h"
#include "app/recorder/ring.h"
#include "app/recorder/tallies.h"
#include "app/recorder/tracing.h"
#include "base/rare.h"
#include "opmeter/recorder.h"

namespace opmeter::recorder {
namespace {

using wire::Label;
using wire::Slot;

OPMETER_RARE Slot* FindSharedSlot(Recording& recording) {
  Table<Slot>& shared = recording.shared_slots;
  const Word count = shared.size();
  const Word first = atomic::Add(recording.next_shared_slot, 1);
  for (Word i = 0; i < count; ++i) {
    Slot& slot = shared[(first + i) % count];
    // A slot with no handle yet belongs to the thread that is adding it.
    const Word old = atomic::Load(slot.handle);
    if (old != 0 && (old & (Slot::kOpen | Slot::kClaimed)) == 0 &&
        atomic::Replace(slot.handle, old, old | Slot::kClaimed))
      return &slot;
  }
  if (const Word added = shared.Take(1); added != kNoRoom) {
    atomic::Store(shared[added].handle,
                  recording.FirstHandleOf(Slot::kFirstShared + added) | Slot::kClaimed);
    return &shared[added];
  }
  atomic::Add(recording.header->preamble.dropped, 1);
  return nullptr;
}

Slot* FindFreeSlot(Recording& recording, Lane* lane) {
  for (std::size_t i = 0; lane != nullptr && i < kSlotsPerLane; ++i) {
    if ((atomic::Acquire(lane->slots[i].handle) & Slot::kOpen) == 0) return &lane->slots[i];
  }
  return FindSharedSlot(recording);
}

Word Open(Recording& recording, const Event& event, unsigned listeners) {
  const Thread& thread = ThreadIn(recording);
  Slot* const slot = FindFreeSlot(recording, thread.lane);
  if (slot == nullptr) return 0;
  const Word handle = (atomic::Load(slot->handle) & ~Slot::kClaimed) + Slot::kStep + Slot::kOpen;
  const Label label = Label::Of(event.row, event.flags | listeners, thread.id);
  if (listeners != 0)
    Trace(recording, Moment::kBegin, {0, 0, event.metadata1, event.metadata2, label}, handle);
  atomic::Store(slot->record.ticks, thread.covered);
  Describe(*slot, label, event.metadata1, event.metadata2);
  atomic::Store(slot->record.start, recording.ticker.Now());
  atomic::Release(slot->handle, handle);
  return handle;
}

// The slot is read first, since it may be filled again as soon as it is closed.
bool Close(Recording& recording, Word handle, wire::Record& record) {
  if ((handle & Slot::kOpen) == 0 || recording.SlotOf(handle) == nullptr) return false;
  Slot& slot = *recording.SlotOf(handle);
  record = {atomic::Load(slot.record.start),
            atomic::Load(slot.record.ticks),
            atomic::Load(slot.record.metadata1),
            atomic::Load(slot.record.metadata2),
            {atomic::Load(slot.record.label.bits)}};
  return atomic::Replace(slot.handle, handle, handle - Slot::kOpen);
}

// The record's ticks, minus the ticks of the operators that this thread has recorded since
// `covered_before`.
Word TakeSelfTicks(Thread& thread, const wire::Record& record, Word covered_before) {
  if (record.label.thread() != thread.id) return record.ticks;
  const Word self = record.ticks - std::min(record.ticks, thread.covered - covered_before);
  thread.covered += self;
  ++thread.operators;
  return self;
}

// `record.ticks` is its length.
void Commit(Recording& recording, const wire::Record& record, Word covered_before,
            std::uint32_t group) {
  Thread& thread = ThreadIn(recording);
  const std::uint32_t row = record.label.row();
  const unsigned flags = record.label.flags();
  const Word self =
      (flags & wire::kOfModel) != 0 ? TakeSelfTicks(thread, record, covered_before) : 0;
  wire::Cell* cell = nullptr;
  if (thread.lane != nullptr && (flags & (wire::kShared | wire::kCold)) == 0) {
    cell = &thread.lane->stored->cells[row % thread.lane->stored->cells.size()];
    if (cell->row == 0) cell->row = row + 1;
  }
  if (cell != nullptr && cell->row == row + 1) {
    cell->totals.calls += 1;
    cell->totals.ticks += record.ticks;
    cell->totals.self_ticks += self;
  } else {
    AddToTotals(recording.rows[row].totals[(flags & wire::kCold) != 0 ? 1 : 0], record.ticks, self);
  }
  if (group != 0) AddToTally(recording, row, group, record.ticks, self);
  Append(recording, thread.lane, record);
}

// A tag's cache holds the generation in 16 bits, the type in 16, and then a label's flags and row.
// In a run an operator's row is its model's, and its type is marked so that the quick path fails.
Event EventOf(Recording& recording, opmeter_tag& tag, std::uint16_t type, Word metadata1,
              Word metadata2) {
  constexpr std::uint16_t kInRun = 1 << 14;
  const RunContext* const run = (type & kOperatorTypes) != 0 ? OpenRun(recording) : nullptr;
  const std::uint16_t model = run == nullptr ? wire::kNoModel : run->model;
  const Word key = KeyOf(recording) | (type & ~kInRun) | (run == nullptr ? 0 : kInRun);
  Label cache{atomic::Acquire(tag.cache)};
  if (cache.bits >> 32 != key || recording.rows[cache.row()].model != model) {
    const Name name{run == nullptr ? wire::Kind::kEvent : wire::Kind::kOperator, OrEmpty(tag.text),
                    model, static_cast<std::uint16_t>(type & (kInRun - 1))};
    cache = Label::Of(RowOf(recording, name),
                      (type & OPMETER_EVENT_NESTED) != 0 ? wire::kNested : 0, key);
    atomic::Release(tag.cache, cache.bits);
  }
  const unsigned flags = run == nullptr ? 0 : wire::kOfModel | (run->cold ? wire::kCold : 0);
  return {cache.row(), flags | cache.flags(), metadata1, metadata2};
}

}  // namespace

Word BeginTagged(opmeter_tag* tag, std::uint16_t type, Word metadata1, Word metadata2) {
  Recording* const recording = Current();
  if (recording == nullptr || tag == nullptr) return 0;
  return Begin(*recording, EventOf(*recording, *tag, type, metadata1, metadata2));
}

void EndAny(Word handle) {
  if (Recording* const recording = atomic::Acquire(active)) End(*recording, handle);
}

void AddToTotals(wire::Totals& totals, Word ticks, Word self_ticks) {
  atomic::Add(totals.calls, 1);
  atomic::Add(totals.ticks, ticks);
  atomic::Add(totals.self_ticks, self_ticks);
}

const RunContext* OpenRun(Recording& recording) {
  const RunContext& run = ThreadIn(recording).run;
  const bool is_open =
      run.handle != 0 && atomic::Load(recording.SlotOf(run.handle)->handle) == run.handle;
  return is_open ? &run : nullptr;
}

Word Begin(Recording& recording, const Event& event) { return Open(recording, event, Listeners()); }

bool End(Recording& recording, Word handle, unsigned flags, wire::Record* copy) {
  const Word now = recording.ticker.Now();
  wire::Record record{};
  if (!Close(recording, handle, record)) return false;
  const Word covered_before = std::exchange(record.ticks, Between(record.start, now));
  record.label.bits |= Label::Of(0, flags, 0).bits;
  Commit(recording, record, covered_before, 0);
  if ((record.label.flags() & wire::kTraced) != 0) Trace(recording, Moment::kEnd, record, handle);
  if (copy != nullptr) *copy = record;
  return true;
}

void Cancel(Recording& recording, Word handle) {
  wire::Record record{};
  if (Close(recording, handle, record) && (record.label.flags() & wire::kTraced) != 0)
    Trace(recording, Moment::kEnd, record, handle);
}

void AddFinished(Recording& recording, const Event& event, Word start, Word ticks,
                 Word covered_before) {
  const wire::Record record{
      start, ticks, event.metadata1, event.metadata2,
      Label::Of(event.row, event.flags | Listeners(), ThreadIn(recording).id)};
  Commit(recording, record, covered_before, event.group);
  if ((record.label.flags() & wire::kTraced) != 0)
    Trace(recording, Moment::kFinished, record, start | 1);
}

void Push(Recording& recording, const Event& event, bool is_sure) {
  Thread& thread = ThreadIn(recording);
  const Word handle = thread.refused > 0 ? 0 : Open(recording, event, is_sure ? Listeners() : 0);
  if (handle == 0) {
    ++thread.refused;
    return;
  }
  recording.SlotOf(handle)->below = std::exchange(thread.top, handle);
}

void Pop(Recording& recording, const Event* event, Word now) {
  Thread& thread = ThreadIn(recording);
  if (thread.refused > 0) {
    --thread.refused;
    return;
  }
  const Word handle = thread.top;
  if (handle == 0) return;
  thread.top = recording.SlotOf(handle)->below;
  wire::Record record{};
  if (!Close(recording, handle, record)) return;
  const bool was_traced = (record.label.flags() & wire::kTraced) != 0;
  if (was_traced) Trace(recording, Moment::kEnd, record, handle);
  if (event == nullptr) return;
  const Word ticks = Between(record.start, now);
  if (was_traced && record.label.row() == event->row) {
    Commit(recording, {record.start, ticks, event->metadata1, event->metadata2, record.label},
           record.ticks, event->group);
  } else {
    AddFinished(recording, *event, record.start, ticks, record.ticks);
  }
}

}  // namespace opmeter::recorder

using namespace opmeter;
using namespace opmeter::recorder;

void opmeter_event_add(opmeter_tag* tag, std::uint16_t type, std::uint64_t nanoseconds,
                       std::uint64_t metadata1, std::uint64_t metadata2) {
  Recording* const recording = Current();
  if (recording == nullptr || tag == nullptr) return;
  const Event event = EventOf(*recording, *tag, type, metadata1, metadata2);
  const Word ticks = recording->ticker.ToTicks(nanoseconds);
  AddFinished(*recording, event, recording->ticker.Now() - ticks, ticks,
              ThreadIn(*recording).covered);
}
