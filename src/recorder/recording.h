#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/result.h"
#include "base/text_buffer.h"
#include "recorder/ticks.h"
#include "wire/recording.h"

namespace opmeter::recorder {

using wire::Word;

inline constexpr std::size_t kSlotsPerLane = 16;
// Chunks are taken this far apart, so that busy threads share no cache line of heads or tails. It
// is a prime that does not divide their number.
inline constexpr std::size_t kChunkStride = 67;

// What a thread needs to write with no word shared. It passes to another thread when that one ends.
struct alignas(128) Lane {
  wire::Record* next = nullptr;
  wire::Record* end = nullptr;
  wire::Head* head = nullptr;
  Word state = 0;  // The head's.
  wire::Slot* slots = nullptr;
  wire::Lane* stored = nullptr;
  Word run_first = 0;  // The number, plus one, of the first record of the run that it is in.
  bool taken = false;

  Word written() const { return head == nullptr ? stored->retired : head->first + (state & 0xff); }
};

// One .opr image, and the state of its writers. It is never freed, since a thread may be about to
// write to it at any time.
struct Recording {
  // `image` is zeroed, and between the least and the most size.
  static Result<Recording*> Create(std::span<std::byte> image, Ticker ticker,
                                   std::uint16_t generation);

  // The ticks may stand still while the machine sleeps, and the wall clock may be set.
  void FollowWallClock() const;

  std::span<wire::Slot> slots;
  Ticker ticker;
  std::uint16_t generation = 0;  // From 1. What is cached about a recording holds this.
  bool only_for_tracers = false;

  std::span<std::byte> image;
  wire::Header* header = nullptr;
  std::span<wire::Head> heads;
  std::span<wire::Model> models;
  std::span<wire::Session> sessions;
  std::span<wire::Row> rows;
  std::span<wire::Series> series;
  std::span<wire::WideBuckets> sampled;
  std::span<char> text;
  std::span<wire::Note> notes;
  std::span<wire::Chunk> chunks;
  std::span<wire::Tail> tails;

  std::span<Lane> lanes;
  std::span<bool> chunk_taken;
  std::span<std::uint32_t> row_index;  // An open hash table of rows.

  alignas(128) Word tickets = 0;
  Word rows_used = 0;
  Word series_used = 0;
  Word text_used = 0;
  Word models_used = wire::kOtherModels + 1;
  Word next_shared_slot = 0;
  std::array<Word, 256> series_of_model{};

  int file = -1;
  // Not on the heap, where a leak checker would see nothing point to it.
  std::array<char, 4096> path{};
};

}  // namespace opmeter::recorder
