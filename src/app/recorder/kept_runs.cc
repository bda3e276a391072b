#include "app/recorder/kept_runs.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"
#include "base/rare.h"

namespace opmeter::recorder {
namespace {

// Each place has a piece of the text table, which it uses again for later runs.
void KeepShape(Recording& recording, wire::SlowRun& kept, std::string_view shape) {
  constexpr std::size_t kLeastRoom = 64;
  kept.shape.size = 0;
  if (shape.size() > kept.shape_room) {
    const Word room = std::bit_ceil(std::max(shape.size(), kLeastRoom));
    const Word offset = recording.text.Take(room);
    if (offset == kNoRoom) return;
    kept.shape.offset = static_cast<std::uint32_t>(offset);
    kept.shape_room = room;
  }
  std::copy(shape.begin(), shape.end(), &recording.text[kept.shape.offset]);
  kept.shape.size = static_cast<std::uint32_t>(shape.size());
  kept.shape_hash = Hash(shape);
}

// False if the place no longer holds a run of that length.
OPMETER_RARE bool Keep(Recording& recording, wire::SlowRun& kept, Word old_nanos,
                       const wire::SlowRun& run, std::string_view shape) {
  wire::RunPlace& place = kept.place;
  if (old_nanos == wire::SlowRun::kBeingWritten ||
      !atomic::Replace(place.nanos, old_nanos, wire::SlowRun::kBeingWritten))
    return false;
  KeepShape(recording, kept, shape);
  kept.memory_bytes = run.memory_bytes;
  kept.other_runs = run.other_runs;
  kept.is_debut = run.is_debut;
  place.start = run.place.start;
  place.label = run.place.label;
  place.clock_step_ns = run.place.clock_step_ns;
  atomic::Store(place.lane, run.place.lane);
  atomic::Store(place.first, run.place.first);
  atomic::Store(place.last, run.place.last);
  atomic::Release(place.nanos, run.place.nanos);
  return true;
}

}  // namespace

bool KeepIfSlow(Recording& recording, wire::Model& model, const wire::SlowRun& run,
                std::string_view shape) {
  while (true) {
    wire::SlowRun* fastest = &model.kept[0];
    Word least = UINT64_MAX;
    Word most = 0;
    for (wire::SlowRun& kept : std::span(model.kept).first(wire::kSlowest)) {
      const Word nanos = atomic::Load(kept.place.nanos);
      if (nanos < least) fastest = &kept;
      least = std::min(least, nanos);
      if (nanos != wire::SlowRun::kBeingWritten) most = std::max(most, nanos);
    }
    if (least >= run.place.nanos) return false;
    if (Keep(recording, *fastest, least, run, shape)) return run.place.nanos > most;
  }
}

void KeepAt(Recording& recording, wire::SlowRun& place, const wire::SlowRun& run,
            std::string_view shape) {
  Keep(recording, place, atomic::Load(place.place.nanos), run, shape);
}

}  // namespace opmeter::recorder
