// The public begin and end in their common case: a known tag, on one thread, with no tracer and a
// steady counter. Each instruction here shows in `./dev bench events`.
#include "app/recorder/events.h"
#include "app/recorder/lifetime.h"
#include "app/recorder/ring.h"

using namespace opmeter;
using namespace opmeter::recorder;
using wire::Slot;

opmeter_event opmeter_event_open(opmeter_tag* tag, std::uint16_t type, std::uint64_t metadata1,
                                 std::uint64_t metadata2) {
  const Thread& thread = this_thread;
  if (thread.key == atomic::Load(quick_key) && tag != nullptr &&
      (type & thread.operator_types) == 0) [[likely]] {
    const Word cache = atomic::Load(tag->cache);
    if (cache >> 32 == (thread.key | type)) [[likely]] {
      for (Slot *slot = thread.slots, *end = slot + kSlotsPerLane; slot != end; ++slot) {
        const Word old = atomic::Acquire(slot->handle);
        if ((old & Slot::kOpen) != 0) [[unlikely]]
          continue;
        Describe(*slot, {static_cast<std::uint32_t>(cache) | Word{thread.id} << 32}, metadata1,
                 metadata2);
        atomic::Store(slot->record.start, ReadCounter());
        atomic::Release(slot->handle, old + Slot::kStep + Slot::kOpen);
        return old + Slot::kStep + Slot::kOpen;
      }
    }
  }
  return BeginTagged(tag, type, metadata1, metadata2);
}

void opmeter_event_close(opmeter_event event) {
  constexpr std::uint32_t kNestedBit = wire::kNested << 24;
  const Thread& thread = this_thread;
  const std::uint32_t place = (event & (Slot::kOpen | Slot::kIndex)) - thread.first_handle;
  if (thread.key == atomic::Load(quick_key) && place < kSlotsPerLane) [[likely]] {
    // Only this thread fills this slot, so it may be read after it is closed.
    Slot& slot = thread.slots[place];
    Lane& lane = *thread.lane;
    // With any other flag, this is no cell's row.
    const std::uint32_t row = static_cast<std::uint32_t>(slot.record.label.bits) & ~kNestedBit;
    wire::Cell& cell = lane.stored->cells[row % lane.stored->cells.size()];
    if (cell.row == row + 1 && lane.next != lane.end) [[likely]] {
      if (!atomic::Replace(slot.handle, event, event - Slot::kOpen)) [[unlikely]]
        return;
      const Word ticks = Between(slot.record.start, ReadCounter());
      atomic::Store(cell.totals.calls, cell.totals.calls + 1);
      atomic::Store(cell.totals.ticks, cell.totals.ticks + ticks);
      Put(lane, {slot.record.start, ticks, slot.record.metadata1, slot.record.metadata2,
                 slot.record.label});
      return;
    }
  }
  EndAny(event);
}
