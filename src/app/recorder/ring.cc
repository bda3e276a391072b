#include "app/recorder/ring.h"

#include <algorithm>
#include <cstdlib>

#include "base/rare.h"

namespace opmeter::recorder {
namespace {

constexpr Word kChunkRecords = std::tuple_size_v<decltype(wire::Chunk::records)>;

// Whether the chunk holds part of one of the slowest runs, or of one that is under way and may
// become one. The slowest have half of the ring among them.
bool IsWorthKeeping(Recording& recording, const wire::Head& head) {
  const Word models = recording.models.size();
  const Word entries =
      (std::max<Word>(models, wire::kOtherModels + 2) - wire::kOtherModels - 1) * wire::kRaisedPeak;
  const Word allowance = atomic::Load(recording.chunk_count) * kChunkRecords / 2 / entries;
  const auto overlaps = [&](Word first, Word end) {
    return head.first < end && first < head.first + kChunkRecords;
  };
  const Word open = atomic::Load(recording.lanes[head.lane].run_first);
  if (open != 0 && overlaps(open - 1, open - 1 + allowance)) return true;
  for (Word model = 0; model < models; ++model) {
    for (const wire::SlowRun& kept :
         std::span(recording.models[model].kept).first(wire::kRaisedPeak)) {
      const wire::RunPlace& run = kept.place;
      if (atomic::Load(run.nanos) == 0 || atomic::Load(run.lane) != head.lane) continue;
      const Word first = atomic::Load(run.first);
      if (overlaps(first, std::min(atomic::Load(run.last) + 1, first + allowance))) return true;
    }
  }
  return false;
}

// A ring that starts small takes all of its room once the process has shown that it is busy, so
// that the app's memory does not creep up. If the file cannot grow, the ring stays as it is.
bool ReachChunk(Recording& recording, Word index) {
  constexpr Word kFewChunks = 16;
  if (index < recording.tails.size()) return true;
  const Word wanted = index < kFewChunks ? index + 1 : atomic::Load(recording.chunk_count);
  if (recording.heads.Reach(wanted) && recording.chunks.Reach(wanted) &&
      recording.tails.Reach(wanted))
    return index < wanted;
  const Word count = std::min({recording.heads.capacity(), recording.chunks.capacity(),
                               recording.tails.capacity(), wanted});
  atomic::Store(recording.chunk_count, count);
  return false;
}

}  // namespace

void Recording::FollowWallClock() const {
  constexpr std::int64_t kNoticeable = 50'000'000;
  const wire::Preamble& preamble = header->preamble;
  const std::int64_t step =
      os::UnixNanos() - preamble.start_unix_ns -
      static_cast<std::int64_t>(ticker.ToNanos(Between(preamble.start_ticks, ticker.Now())));
  if (std::abs(step - atomic::Load(header->clock_step_ns)) > kNoticeable)
    atomic::Store(header->clock_step_ns, step);
}

OPMETER_RARE bool TakeNextChunk(Recording& recording, Lane& lane) {
  const Word written = lane.written();
  atomic::Release(lane.stored->retired, written);
  if (lane.head != nullptr) atomic::Release(lane.head->taken, 0);
  lane.head = nullptr;
  recording.FollowWallClock();

  const Word count = atomic::Load(recording.chunk_count);
  for (std::size_t attempt = 0; attempt < 2 * count; ++attempt) {
    const Word ticket = atomic::Add(recording.tickets, 1) + 1;
    const Word i = (ticket - 1) * recording.chunk_stride % atomic::Load(recording.chunk_count);
    if (!ReachChunk(recording, i)) continue;
    wire::Head& head = recording.heads[i];
    if (atomic::Swap(head.taken, 1) != 0) continue;
    if (attempt < count && head.state != 0 && IsWorthKeeping(recording, head)) {
      atomic::Release(head.taken, 0);
      continue;
    }
    // From here on no reader believes the old records.
    atomic::Swap(recording.tails[i], ticket);
    head.lane = &lane - recording.lanes.data();
    head.first = written;
    atomic::Release(head.state, lane.state = ticket << 8);
    lane.head = &head;
    lane.next = recording.chunks[i].records.data();
    lane.end = lane.next + kChunkRecords;
    return true;
  }
  return false;
}

}  // namespace opmeter::recorder
