#include "app/recorder/recording.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "app/recorder/memory.h"
#include "app/recorder/names.h"
#include "app/recorder/process.h"
#include "base/atomic.h"
#include "base/os_files.h"

namespace opmeter::recorder {
namespace {

// Each count is for every MiB of the usual size, and has a ceiling where an index has few bits.
Word Scaled(Sizes sizes, Word count, Word most = UINT32_MAX) {
  return std::min(count * (sizes.usual >> 20), most);
}

void StartTables(Recording& recording, Sizes sizes) {
  using enum wire::Table;
  constexpr Word kEndless = UINT32_MAX;
  // Chunks are taken this far apart, so that busy threads share no cache line of heads or tails.
  constexpr Word kPrimeStride = 67;
  const auto start = [&]<typename Row>(Table<Row>& table, wire::Table id, Word small, Word usual,
                                       Word most) {
    table.Start(recording.storage, id, sizeof(Row), sizes.starts_small ? small : usual, most);
  };
  const Word lanes = recording.lanes.size();
  const Word shared_slots = Scaled(sizes, 256, 16384);
  recording.usual_sessions = Scaled(sizes, 32);
  recording.most_notes = Scaled(sizes, 16);
  recording.most_tags = Scaled(sizes, 900);
  recording.most_tag_bytes = Scaled(sizes, 84 << 10);
  recording.chunk_count = Scaled(sizes, 128);
  if (!sizes.starts_small) {
    recording.chunk_stride = kPrimeStride;
    if (recording.chunk_count % kPrimeStride == 0) --recording.chunk_count;
  }
  const Word chunks = recording.chunk_count;

  start(recording.memory_points, kMemory, kMemoryPoints, kMemoryPoints, kMemoryPoints);
  start(recording.stored_lanes, kLanes, 2, lanes, lanes);
  start(recording.lane_slots, kLaneSlots, 2 * kSlotsPerLane, lanes * kSlotsPerLane,
        lanes * kSlotsPerLane);
  start(recording.shared_slots, kSharedSlots, 4, shared_slots, shared_slots);
  start(recording.models, kModels, 4, 8, UINT16_MAX);
  start(recording.sessions, kSessions, 8, recording.usual_sessions, 16 * recording.usual_sessions);
  start(recording.rows, kRows, 128, Scaled(sizes, 1024), 1 << 24);
  start(recording.series, kSeries, 8, 64, kEndless);
  start(recording.pages, kPages, 8, 128, kEndless);
  start(recording.tallies, kTallies, 32, 512, kEndless);
  start(recording.text, kText, 8 << 10, Scaled(sizes, 96 << 10), kEndless);
  start(recording.notes, kNotes, 2, recording.most_notes, recording.most_notes);
  start(recording.heads, kHeads, 2, chunks, chunks);
  start(recording.chunks, kChunks, 2, chunks, chunks);
  start(recording.tails, kTails, 2, chunks, chunks);
  // In these tables, index 0 stands for none.
  recording.pages.Reach(1);
  recording.tallies.Reach(1);
  recording.memory_points.Reach(kMemoryPoints);
}

void FillHeader(Recording& recording) {
  wire::Preamble& preamble = recording.header->preamble;
  std::copy(wire::kMagic.begin(), wire::kMagic.end(), preamble.magic.begin());
  preamble.version = wire::kVersion;
  preamble.nanos_per_tick = recording.ticker.nanos_per_tick;
  preamble.start_unix_ns = os::UnixNanos();
  preamble.start_ticks = recording.ticker.Now();
  JsonWriter json;
  Write(ProcessFacts().info(), json);
  preamble.facts = StoreText(recording, json.Finish().view());
}

}  // namespace

Result<Recording*> Recording::Create(std::span<std::byte> image, Sizes sizes, Ticker ticker,
                                     std::uint16_t generation) {
  const std::size_t lane_count = Scaled(sizes, 32, 1024);
  OPMETER_ASSIGN(const std::span<std::byte> own,
                 os::Map(os::kNoFile, sizeof(Recording) + lane_count * sizeof(Lane)));
  Recording& recording = *new (own.data()) Recording{
      .storage{image, sizes.most}, .ticker = ticker, .generation = generation};
  recording.header = &recording.storage.header();
  recording.lanes = {reinterpret_cast<Lane*>(own.data() + sizeof(Recording)), lane_count};
  StartTables(recording, sizes);
  AddReservedModels(recording);
  FillHeader(recording);
  return &recording;
}

}  // namespace opmeter::recorder
