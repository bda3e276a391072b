#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "app/recorder/storage.h"
#include "app/recorder/ticks.h"
#include "base/result.h"

namespace opmeter::recorder {

inline constexpr std::size_t kSlotsPerLane = 16;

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

struct Sizes {
  std::size_t usual = 0;  // The limits on threads, events and tags are in proportion to this.
  std::size_t most = 0;   // The file does not grow past this.
  // Many processes are short-lived, so one that did not ask for a recording starts with a small
  // file, and takes its usual room only when it needs that.
  bool starts_small = false;

  std::size_t first() const { return starts_small ? kBlockUnit : usual; }
};

// The latest reading of the process's memory.
struct MemoryReading {
  Word ticks = 0;
  os::Memory memory;
  Word step_ticks = 0;  // Between the points of the timeline.
  Word points = 0;
  bool is_busy = false;  // A thread is adding a point.
};

// One .opr image, and the state of its writers. It is never freed, since a thread may be about to
// write to it at any time.
struct Recording {
  // `image` is zeroed, and has the first of the sizes.
  static Result<Recording*> Create(std::span<std::byte> image, Sizes sizes, Ticker ticker,
                                   std::uint16_t generation);

  // The ticks may stand still while the machine sleeps, and the wall clock may be set.
  void FollowWallClock() const;
  // Null if the handle is of no slot.
  wire::Slot* SlotOf(Word handle) const {
    const Word index = handle & (wire::Slot::kFirstShared - 1);
    const auto& slots = (handle & wire::Slot::kFirstShared) != 0 ? shared_slots : lane_slots;
    return index < slots.capacity() ? &slots[index] : nullptr;
  }
  // No handle from another recording is one of this.
  Word FirstHandleOf(Word slot) const { return Word{generation} << 48 | slot; }

  Storage storage;
  Ticker ticker;
  std::uint16_t generation = 0;  // From 1. What is cached about a recording holds this.
  bool only_for_tracers = false;

  wire::Header* header = nullptr;
  Table<wire::MemoryPoint> memory_points;
  Table<wire::Lane> stored_lanes;
  Table<wire::Slot> lane_slots;
  Table<wire::Slot> shared_slots;
  Table<wire::Model> models;
  Table<wire::Session> sessions;
  Table<wire::Row> rows;
  Table<wire::Series> series;
  Table<wire::Page> pages;
  Table<wire::Tally> tallies;
  Table<char> text;
  Table<wire::Note> notes;
  Table<wire::Head> heads;
  Table<wire::Chunk> chunks;
  Table<wire::Tail> tails;

  std::span<Lane> lanes;
  std::array<std::uint32_t, 1024> first_rows{};  // The roots of the hash trie of rows.
  Word chunk_count = 0;                          // The chunks that the ring has, or may grow to.
  Word chunk_stride = 1;
  Word usual_sessions = 0;
  Word most_notes = 0;
  Word most_tags = 0;
  Word most_tag_bytes = 0;

  alignas(128) Word tickets = 0;
  Word next_shared_slot = 0;
  Word tags = 0;
  Word tag_bytes = 0;
  Word runs_begun = 0;
  Word runs_ended = 0;
  Lock adding_model;
  MemoryReading reading;
};

}  // namespace opmeter::recorder
