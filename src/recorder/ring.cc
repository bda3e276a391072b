#include "recorder/ring.h"

#include <algorithm>

namespace opmeter::recorder {
namespace {

constexpr Word kChunkRecords = std::tuple_size_v<decltype(wire::Chunk::records)>;

// Whether the chunk holds part of one of the slowest runs, or of one that is under way and may
// become one. The slowest have half of the ring among them.
bool IsWorthKeeping(Recording& recording, const wire::Head& head) {
  const Word models = atomic::Load(recording.models_used);
  const Word entries =
      std::max<Word>(models - wire::kOtherModels - 1, 1) * recording.models[0].kept.size();
  const Word allowance = recording.chunks.size() * kChunkRecords / 2 / entries;
  const auto overlaps = [&](Word first, Word end) {
    return head.first < end && first < head.first + kChunkRecords;
  };
  const Word open = atomic::Load(recording.lanes[head.lane].run_first);
  if (open != 0 && overlaps(open - 1, open - 1 + allowance)) return true;
  for (const wire::Model& model : recording.models.first(models)) {
    for (const wire::SlowRun& run : model.kept) {
      if (atomic::Load(run.nanos) == 0 || atomic::Load(run.lane) != head.lane) continue;
      const Word first = atomic::Load(run.first);
      if (overlaps(first, std::min(atomic::Load(run.last) + 1, first + allowance))) return true;
    }
  }
  return false;
}

}  // namespace

bool TakeNextChunk(Recording& recording, Lane& lane) {
  const Word written = lane.written();
  atomic::Release(lane.stored->retired, written);
  if (lane.head != nullptr)
    atomic::Release(recording.chunk_taken[lane.head - recording.heads.data()], false);
  lane.head = nullptr;
  recording.FollowWallClock();

  const std::size_t count = recording.chunks.size();
  for (std::size_t attempt = 0; attempt < 2 * count; ++attempt) {
    const Word ticket = atomic::Add(recording.tickets, 1) + 1;
    const std::size_t i = ticket * kChunkStride % count;
    wire::Head& head = recording.heads[i];
    if (atomic::Swap(recording.chunk_taken[i], true)) continue;
    if (attempt < count && head.state != 0 && IsWorthKeeping(recording, head)) {
      atomic::Release(recording.chunk_taken[i], false);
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
