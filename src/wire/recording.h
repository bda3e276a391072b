#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

// The bytes of an .opr file; docs/opr-format.md describes the whole. Users keep these files, so
// only unused words, which are 0, gain a meaning without a new version.
namespace opmeter::wire {

static_assert(std::endian::native == std::endian::little);

using Word = std::uint64_t;

inline constexpr std::string_view kMagic{"opmeter record\n\0", 16};
inline constexpr std::uint32_t kVersion = 1;
inline constexpr std::size_t kLeastSize = std::size_t{1} << 20;
inline constexpr std::size_t kMostSize = std::size_t{256} << 20;

// Part of the text table.
struct Text {
  std::uint32_t offset;
  std::uint32_t size;
};

struct Region {
  Word offset;
  Word count;
};

// The tables are in this order in the file. So a copy that is made from start to end, while the
// app writes, has all that its records refer to, and can tell which chunks changed under it.
struct Header {
  std::array<char, 16> magic;
  std::uint32_t version;
  std::uint32_t closed;
  Word size;
  double nanos_per_tick;
  Word start_ticks;
  std::int64_t start_unix_ns;
  Text facts;     // JSON, of the process.
  Word dropped;   // Events that got no record.
  Word sessions;  // How many there have been.
  Word notes;     // The same.
  Region heads, lanes, slots, models, session_rows, rows, series, text, note_rows, chunks, tails;
  std::int64_t
      clock_step_ns;  // How far the wall clock has moved against the ticks since the start.
  Region sampled;     // A row for each series. It follows them in the file.
  std::array<Word, 28> unused;
};

// An event's flags.
inline constexpr unsigned kSampled = 1;  // A run that was made slower to see its operators.
inline constexpr unsigned kFailed = 2;
inline constexpr unsigned kCold = 4;     // A session's first run, or an operator in it.
inline constexpr unsigned kOfModel = 8;  // An operator in a run.
inline constexpr unsigned kNested = 16;
inline constexpr unsigned kShared = 32;  // Its totals are not kept in a cell.
inline constexpr unsigned kTraced =
    64 | 128;  // Its beginning went to the first tracer, and to the second.

// What an event is, in one word: the row in 24 bits, the flags in 8, and the thread's id.
struct Label {
  Word bits;

  static Label Of(std::uint32_t row, unsigned flags, std::uint32_t thread) {
    return {row | Word{flags} << 24 | Word{thread} << 32};
  }
  std::uint32_t row() const { return bits & 0xffffff; }
  unsigned flags() const { return bits >> 24 & 0xff; }
  std::uint32_t thread() const { return bits >> 32; }
};

struct Record {
  Word start;
  Word ticks;
  Word metadata1;
  Word metadata2;
  Label label;
};

struct Chunk {
  std::array<Record, 102> records;
  std::array<Word, 2> unused;
};

// A chunk's records count only if its tail holds the ticket in its head.
struct alignas(64) Head {
  Word state;  // The ticket times 256, plus how many records are committed.
  Word lane;
  Word first;  // The first record's number among all of its lane's.
};
using Tail = Word;

struct Totals {
  Word calls;
  Word ticks;
  Word self_ticks;  // Of an operator.
};

// A lane's own part of a row's totals.
struct Cell {
  Word row;  // Plus one.
  Totals totals;
};

// What one thread at a time writes to.
struct alignas(64) Lane {
  std::array<Cell, 64> cells;
  Word retired;  // How many records it wrote before its present chunk.
};

// An event that has begun.
struct alignas(64) Slot {
  static constexpr Word kIndex = 0xffff;
  static constexpr Word kOpen = 1 << 16;
  static constexpr Word kClaimed = 1 << 17;
  static constexpr Word kStep = 1 << 18;

  Word handle;
  Record record;  // Its ticks are the writer's to use.
  Word below;     // So is this.
};

enum class Kind : std::uint8_t { kNone, kEvent, kOperator, kRun, kError, kFrontEnd };
inline constexpr std::size_t kKinds = 5;
inline constexpr std::size_t kLongestName = 1024;

// A name. The first rows, one for each kind and model, stand for those that found no room.
struct Row {
  Kind kind;
  std::uint8_t model;
  std::uint16_t type;
  std::uint32_t series;          // Of a run.
  Text text;                     // An operator's is its name, type and backend, with NULs between.
  Word key;                      // Tells operators of one name apart.
  std::array<Totals, 2> totals;  // Then those that were cold, or an error's failed runs.
};

inline std::uint32_t OverflowRow(Kind kind, std::size_t model, std::size_t models) {
  return static_cast<std::uint32_t>((static_cast<std::size_t>(kind) - 1) * models + model);
}

// 32 buckets for each power of two. The last has no end.
inline constexpr std::size_t kBuckets = 880;

inline std::size_t BucketOf(Word nanos) {
  const Word units = nanos >> 5;
  if (units < 32) return units;
  const std::size_t shift = std::bit_width(units) - 6;
  return std::min<std::size_t>(32 * shift + (units >> shift), kBuckets - 1);
}

inline Word StartOfBucket(std::size_t bucket) {
  return (bucket < 32 ? bucket : Word{32 + bucket % 32} << (bucket / 32 - 1)) << 5;
}

// The runs of one model and shape. Sampled and failed ones are not in its buckets.
struct Series {
  Word sampled;
  Word failed;
  Word sum_ns;
  Word least_ns_inverted;  // With its bits flipped, so that 0 is none.
  Word most_ns;
  Word sampled_ns;
  Word failed_ns;
  Word first_ns;  // Of its first run, unless that was sampled, failed or a session's first.
  std::array<Word, 8> unused;
  std::array<Word, kBuckets> buckets;
};

// A series' sampled runs, in buckets that each span so many of its own.
inline constexpr std::size_t kBucketsInWide = 8;
using WideBuckets = std::array<Word, kBuckets / kBucketsInWide>;

struct alignas(64) SlowRun {
  static constexpr Word kBeingWritten = UINT64_MAX;

  Word nanos;
  Word start;
  Label label;
  Word lane;
  Word first;  // Its thread's records, from this number up to that of its own.
  Word last;
  std::int64_t clock_step_ns;  // The header's, at the time.
};

inline constexpr std::size_t kNoModel = 0;
inline constexpr std::size_t kOtherModels = 1;
inline constexpr std::size_t kSlowest = 4;

struct alignas(64) Model {
  // Runs whose operators were recorded.
  struct Detail {
    Word runs;
    Word nanos;
  };

  Word key;                      // 0 if the entry is free.
  Text facts;                    // JSON.
  Word first_ns;                 // Of its first session's first run.
  std::array<Detail, 2> detail;  // Then those that were cold.
  Word unsampled;                // Runs whose options the hook could not use.
  Word failed_detail;            // Warm runs in `detail` that failed part of the way.
  Word loads;                    // Those that were timed, in this recording.
  Word load_ns;
  std::array<Word, 5> unused;
  // The slowest runs, and then the latest sample that a slow run brought about.
  std::array<SlowRun, kSlowest + 1> kept;
};

struct alignas(64) Session {
  static constexpr Word kInherited = 1;  // It was created before the fork that made this process.
  static constexpr Word kLoadFailed = 2;

  Word id;
  Word model;
  std::int64_t created_unix_ns;
  Word load_ns;
  Word runs;
  Word nanos;
  Word closed;
  Word flags;
};

// A line of JSON, which counts only if the two tickets agree.
struct Note {
  Word ticket;
  std::array<char, 1008> json;  // Up to a NUL.
  Word ticket_again;
};

static_assert(sizeof(Header) == 512 && sizeof(Record) == 40 && sizeof(Chunk) == 4096 &&
              sizeof(Head) == 64 && sizeof(Lane) == 2112 && sizeof(Slot) == 64 &&
              sizeof(Row) == 72 && sizeof(Series) == 7168 && sizeof(Model) == 448 &&
              sizeof(Session) == 64 && sizeof(Note) == 1024);

}  // namespace opmeter::wire
