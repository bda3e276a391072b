#include "recorder/recording.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <new>

#include "base/atomic.h"
#include "base/os_files.h"
#include "recorder/names.h"
#include "recorder/process.h"

namespace opmeter::recorder {
namespace {

// Hands out the parts of a block of memory, each on a fresh pair of cache lines.
class Carver {
 public:
  explicit Carver(std::span<std::byte> memory) : memory_(memory) {}

  template <typename T>
  std::span<T> Take(std::size_t count, wire::Region* region = nullptr) {
    used_ = (used_ + kAlignment - 1) / kAlignment * kAlignment;
    if (region != nullptr) *region = {used_, count};
    T* const first = reinterpret_cast<T*>(memory_.data() + used_);
    used_ += count * sizeof(T);
    OPMETER_INVARIANT(used_ <= memory_.size());
    return {first, count};
  }

  // What is sure to fit, in a few more parts.
  std::size_t left() const { return memory_.size() - used_ - 4 * kAlignment; }

 private:
  static constexpr std::size_t kAlignment = 128;

  std::span<std::byte> memory_;
  std::size_t used_ = 0;
};

void FillHeader(Recording& recording) {
  wire::Header& header = *recording.header;
  std::copy(wire::kMagic.begin(), wire::kMagic.end(), header.magic.begin());
  header.version = wire::kVersion;
  header.size = recording.image.size();
  header.nanos_per_tick = recording.ticker.nanos_per_tick;
  header.start_unix_ns = os::UnixNanos();
  header.start_ticks = recording.ticker.Now();
  JsonWriter json;
  Write(ProcessFacts().info(), json);
  header.facts = StoreText(recording, json.Finish().view());
}

}  // namespace

Result<Recording*> Recording::Create(std::span<std::byte> image, Ticker ticker,
                                     std::uint16_t generation) {
  // Each count is for every MiB, and has a ceiling where an index has few bits.
  const auto scaled = [&](std::size_t count, std::size_t most = SIZE_MAX) {
    return std::min(count * (image.size() >> 20), most);
  };
  const std::size_t lane_count = scaled(32, 1024);
  const std::size_t index_size = std::bit_ceil(scaled(2048));
  const std::size_t most_chunks = image.size() / sizeof(wire::Chunk);
  OPMETER_ASSIGN(const std::span<std::byte> memory,
                 os::Map(os::kNoFile, 1024 + sizeof(Recording) + lane_count * sizeof(Lane) +
                                          index_size * sizeof(std::uint32_t) + most_chunks));
  Carver own(memory);
  Recording& recording = *new (own.Take<Recording>(1).data())
                             Recording{.ticker = ticker, .generation = generation, .image = image};
  recording.lanes = own.Take<Lane>(lane_count);
  recording.row_index = own.Take<std::uint32_t>(index_size);
  recording.chunk_taken = own.Take<bool>(most_chunks);

  Carver file(image);
  wire::Header& header = *(recording.header = file.Take<wire::Header>(1).data());
  recording.heads = file.Take<wire::Head>(most_chunks, &header.heads);
  const std::span stored_lanes = file.Take<wire::Lane>(lane_count, &header.lanes);
  recording.slots =
      file.Take<wire::Slot>(lane_count * kSlotsPerLane + scaled(256, 16384), &header.slots);
  recording.models = file.Take<wire::Model>(scaled(8, 256), &header.models);
  recording.sessions = file.Take<wire::Session>(scaled(32), &header.session_rows);
  recording.rows = file.Take<wire::Row>(scaled(1024), &header.rows);
  recording.series = file.Take<wire::Series>(scaled(24), &header.series);
  recording.sampled = file.Take<wire::WideBuckets>(recording.series.size(), &header.sampled);
  recording.text = file.Take<char>(scaled(96 << 10), &header.text);
  recording.notes = file.Take<wire::Note>(scaled(16), &header.note_rows);
  std::size_t chunk_count = file.left() / (sizeof(wire::Chunk) + sizeof(wire::Tail));
  if (chunk_count % kChunkStride == 0) --chunk_count;
  recording.chunks = file.Take<wire::Chunk>(chunk_count, &header.chunks);
  recording.tails = file.Take<wire::Tail>(chunk_count, &header.tails);
  recording.heads = recording.heads.first(header.heads.count = chunk_count);

  for (std::size_t i = 0; i < lane_count; ++i)
    new (&recording.lanes[i])
        Lane{.slots = &recording.slots[i * kSlotsPerLane], .stored = &stored_lanes[i]};
  // So that no handle from another recording is one of this.
  for (std::size_t i = 0; i < recording.slots.size(); ++i)
    recording.slots[i].handle = Word{generation} << 48 | i;
  ReserveOverflowRows(recording);
  FillHeader(recording);
  return &recording;
}

void Recording::FollowWallClock() const {
  constexpr std::int64_t kNoticeable = 50'000'000;
  const std::int64_t step =
      os::UnixNanos() - header->start_unix_ns -
      static_cast<std::int64_t>(ticker.ToNanos(Between(header->start_ticks, ticker.Now())));
  if (std::abs(step - atomic::Load(header->clock_step_ns)) > kNoticeable)
    atomic::Store(header->clock_step_ns, step);
}

}  // namespace opmeter::recorder
