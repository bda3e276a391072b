#include "app/recorder/tallies.h"

#include <algorithm>

namespace opmeter::recorder {
namespace {

// Null if there is no room. Threads that race may add two, which a reader sums.
wire::Tally* TallyOf(Recording& recording, std::uint32_t row, std::uint32_t group) {
  std::uint32_t& newest = recording.rows[row].tally;
  for (std::uint32_t i = atomic::Acquire(newest); i != 0; i = recording.tallies[i].next) {
    if (recording.tallies[i].group == group) return &recording.tallies[i];
  }
  const Word index = recording.tallies.Take(1);
  if (index == kNoRoom) return nullptr;
  wire::Tally& tally = recording.tallies[index];
  tally.group = group;
  tally.row = row;
  do {
    tally.next = atomic::Acquire(newest);
  } while (!atomic::Replace(newest, tally.next, static_cast<std::uint32_t>(index)));
  return &tally;
}

void AddSpike(wire::Tally& tally, Word ticks) {
  atomic::Add(tally.spike_ticks, ticks);
  atomic::Add(tally.spikes, 1);
}

}  // namespace

void AddToTally(Recording& recording, std::uint32_t row, std::uint32_t group, Word ticks,
                Word self_ticks) {
  wire::Tally* const tally = TallyOf(recording, row, group);
  if (tally == nullptr) return;
  const Word spikes = atomic::Load(tally->spikes);
  const Word usual_calls = atomic::Add(tally->calls, 1) - spikes;
  if (ticks > self_ticks) atomic::Add(tally->inner_ticks, ticks - self_ticks);
  const auto is_spike = [&](Word call, Word sum) {
    const double nanos = recording.ticker.nanos_per_tick;
    return usual_calls > 0 &&
           wire::IsSpike(static_cast<double>(call) * nanos,
                         static_cast<double>(sum) * nanos / static_cast<double>(usual_calls));
  };
  const Word usual = atomic::Load(tally->usual_ticks);
  if (is_spike(self_ticks, usual)) return AddSpike(*tally, self_ticks);
  atomic::Add(tally->usual_ticks, self_ticks);
  // The first call had nothing to be judged against.
  const Word most = atomic::Load(tally->most_ticks);
  if (is_spike(most, usual + self_ticks - std::min(most, usual)) &&
      atomic::Replace(tally->most_ticks, most, self_ticks)) {
    atomic::Add(tally->usual_ticks, -most);
    AddSpike(*tally, most);
  }
  atomic::RaiseTo(tally->most_ticks, self_ticks);
}

}  // namespace opmeter::recorder
