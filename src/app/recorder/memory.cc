#include "app/recorder/memory.h"

#include <algorithm>

#include "base/rare.h"

namespace opmeter::recorder {
namespace {

constexpr Word kPeriodNanos = 250'000'000;

// True for one of the threads that ask after each period.
bool ClaimReading(Recording& recording) {
  const Word last = atomic::Load(recording.reading.ticks);
  const Word now = recording.ticker.Now();
  return recording.ticker.ToNanos(Between(last, now)) >= kPeriodNanos &&
         atomic::Replace(recording.reading.ticks, last, now);
}

void SetPoint(wire::MemoryPoint& point, wire::MemoryPoint value) {
  atomic::Store(point.ticks, value.ticks);
  atomic::Store(point.bytes, value.bytes);
}

// When the timeline is full, each two points become one, and later points are twice as far apart.
void AddPoint(Recording& recording, wire::MemoryPoint point) {
  MemoryReading& reading = recording.reading;
  const Table<wire::MemoryPoint>& points = recording.memory_points;
  if (reading.points == 0) reading.step_ticks = recording.ticker.ToTicks(kPeriodNanos / 2);
  if (reading.points > 0 &&
      Between(points[reading.points - 1].ticks, point.ticks) < reading.step_ticks)
    return atomic::RaiseTo(points[reading.points - 1].bytes, point.bytes);
  if (reading.points == kMemoryPoints) {
    reading.points /= 2;
    reading.step_ticks *= 2;
    for (Word i = 0; i < reading.points; ++i)
      SetPoint(points[i],
               {points[2 * i].ticks, std::max(points[2 * i].bytes, points[2 * i + 1].bytes)});
    for (Word i = reading.points; i < kMemoryPoints; ++i) SetPoint(points[i], {});
  }
  SetPoint(points[reading.points++], point);
}

}  // namespace

OPMETER_RARE os::Memory NoteMemory(Recording& recording) {
  const os::Memory memory = os::ReadMemory();
  const Word now = recording.ticker.Now();
  MemoryReading& reading = recording.reading;
  atomic::Store(reading.ticks, now);
  atomic::Store(reading.memory.now, memory.now);
  atomic::RaiseTo(reading.memory.peak, memory.peak);
  atomic::RaiseTo(recording.header->peak_bytes, memory.peak);
  if (memory.now != 0 && !atomic::Swap(reading.is_busy, true)) {
    AddPoint(recording, {now, memory.now});
    atomic::Release(reading.is_busy, false);
  }
  return memory;
}

void MemoryWatch::Start(Recording& recording, bool is_new_shape) {
  is_fresh_ = is_new_shape || ClaimReading(recording);
  if (is_fresh_) NoteMemory(recording);
  const MemoryReading& reading = recording.reading;
  read_at_ = atomic::Load(reading.ticks);
  before_ = {atomic::Load(reading.memory.now), atomic::Load(reading.memory.peak)};
}

MemoryWatch::Growth MemoryWatch::Stop(Recording& recording, Word run_nanos) const {
  if (!is_fresh_ && !ClaimReading(recording)) return {};
  const Word since = recording.ticker.ToNanos(Between(read_at_, recording.ticker.Now()));
  const os::Memory after = NoteMemory(recording);
  // Otherwise the growth may be that of whatever else the app did since the last reading.
  if (before_.now == 0 || (!is_fresh_ && 2 * run_nanos < since)) return {};
  const Word rise = after.peak - std::min(after.peak, before_.peak);
  const Word highest = rise > 0 ? after.peak : after.now;
  return {highest - std::min(highest, before_.now), rise};
}

}  // namespace opmeter::recorder
