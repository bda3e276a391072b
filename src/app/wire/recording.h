#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

// The bytes of an .opr file; docs/internals/opr-format.md describes the whole. Users keep these
// files, so only unused words, which are 0, gain a meaning without a new version.
namespace opmeter::wire {

static_assert(std::endian::native == std::endian::little);

using Word = std::uint64_t;

inline constexpr std::string_view kMagic{"opmeter record\n\0", 16};
inline constexpr std::uint32_t kVersion = 2;
inline constexpr std::size_t kMostSize = std::size_t{1} << 30;

// Part of the text table.
struct Text {
  std::uint32_t offset;
  std::uint32_t size;
};

enum class Table : std::uint8_t {
  kMemory,
  kLanes,
  kLaneSlots,
  kSharedSlots,
  kModels,
  kSessions,
  kRows,
  kSeries,
  kPages,
  kTallies,
  kText,
  kNotes,
  // The ring grows by an extent of each of these three, in this order. So a copy that is made from
  // start to end, while the app writes, can tell which chunks changed under it.
  kHeads,
  kChunks,
  kTails,
};
inline constexpr std::size_t kTables = 15;

// Consecutive rows of one table. A table is its extents, joined in the header's order.
struct Extent {
  std::uint32_t table;
  std::uint32_t rows;
  Word offset;
};

// The start of the header, which is the same in every version.
struct Preamble {
  std::array<char, 16> magic;
  std::uint32_t version;
  std::uint32_t closed;
  Word size;
  double nanos_per_tick;
  Word start_ticks;
  std::int64_t start_unix_ns;
  Text facts;     // JSON, of the process.
  Word dropped;   // Events that got no record.
  Word sessions;  // How many sessions there have been.
  Word notes;     // How many notes there have been.
};

struct Header {
  Preamble preamble;
  // How far the wall clock has moved against the ticks since the start.
  std::int64_t clock_step_ns;
  Word signal;      // The signal that ended the process. `opmeter record` writes it afterwards.
  Word peak_bytes;  // Of resident memory.
  Word extent_count;
  std::array<Word, kTables> used;  // How many rows of each table have been given out.
  Word growth_refused;             // 1 if the system once would not let the file grow.
  std::array<Word, 33> unused;
  std::array<Extent, 224> extents;
};

// The most resident memory that was seen from this moment up to the next point's.
struct MemoryPoint {
  Word ticks;
  Word bytes;  // 0 if the point is free.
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
  Word taken;  // The writer's own: a lane is filling the chunk.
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
  static constexpr Word kFirstShared = 1 << 15;  // Lower indices are of the lanes' slots.
  static constexpr Word kOpen = 1 << 16;
  static constexpr Word kClaimed = 1 << 17;
  static constexpr Word kStep = 1 << 18;

  Word handle;
  Record record;  // Its ticks are the writer's to use.
  Word below;     // So is this.
};

// A row of kind kGroup stands for the shapes whose sampled operators are summed together.
enum class Kind : std::uint8_t { kNone, kEvent, kOperator, kRun, kError, kFrontEnd, kGroup };
inline constexpr std::size_t kKinds = 6;
inline constexpr std::size_t kLongestName = 1024;
inline constexpr std::size_t kLongestShape = 8192;

enum class Scope : std::uint8_t {
  kName,
  kClass,     // All shapes with the row's key. A run's text is then the first such shape.
  kOverflow,  // All names of the row's kind and model that found no room.
};

// The type of a run's row.
enum class RunPhase : std::uint8_t { kNone, kPrefill, kDecode };

struct Row {
  Kind kind;
  Scope scope;
  std::uint16_t type;
  std::uint16_t model;
  std::uint16_t unused;
  std::uint32_t series;  // Of a run.
  std::uint32_t tally;   // The writer's own: the operator's newest tally.
  Text text;             // An operator's is its name, type and backend, with NULs between.
  Word key;              // Tells operators of one name apart.
  // Warm, then cold. An error's second totals are of the runs that it failed, and a group's first
  // are of its sampled runs.
  std::array<Totals, 2> totals;
  std::array<std::uint32_t, 4> children;  // The writer's own: the index of rows is a hash trie.
};

// One operator's calls in one group's warm sampled runs. A call that took far longer than the
// others is a spike, and is summed apart, so that a reader can leave a disturbance out.
struct Tally {
  std::uint32_t row;
  std::uint32_t group;  // A row.
  std::uint32_t next;   // The writer's own.
  std::uint32_t unused;
  Word calls;        // With the spikes.
  Word inner_ticks;  // In the operators that it holds.
  Word usual_ticks;  // Its own time, without the spikes.
  Word most_ticks;   // Of the longest call that is no spike.
  Word spikes;
  Word spike_ticks;
};

inline bool IsSpike(double call_ns, double usual_call_ns) {
  return call_ns > 3 * usual_call_ns + 30'000;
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

// Sampled runs are counted in wide buckets, which each span so many of the others.
inline constexpr std::size_t kBucketsInWide = 8;
inline constexpr std::size_t kWideBuckets = kBuckets / kBucketsInWide;

// Consecutive buckets. A series takes a page when a run first falls in it.
inline constexpr std::size_t kBucketsInPage = 32;
using Page = std::array<Word, kBucketsInPage>;
inline constexpr std::size_t kFirstWidePage = 28;

// A run that worked is timed, unless sampling made it noticeably slower.
struct RunSums {
  Word sampled;
  Word failed;
  Word sum_ns;             // Of the timed runs, as are the next two.
  Word least_ns_inverted;  // With its bits flipped, so that 0 is none.
  Word most_ns;
  Word sampled_ns;
  Word failed_ns;
  Word first_ns;  // Of the first run, unless that was sampled, failed or a session's first.
};

// The runs of one model and one shape, or one class of shapes.
struct Series {
  static constexpr Word kUnitNanos = 16;

  RunSums sums;
  Word samples;     // The sampled runs that are in its group's tallies.
  Word elements;    // Of the inputs of all timed runs.
  Word overlapped;  // Timed runs during which the process made another run.
  Word overlapped_ns;
  Word memory_bytes;  // The most that resident memory grew during one run.
  Word unplaced;      // Timed runs that found no room for their page. They count in one bucket.
  std::uint32_t unplaced_bucket;
  std::uint32_t group;  // A row.
  std::uint32_t begun;  // These two are the writer's own.
  std::uint32_t recent_units;
  std::array<std::uint32_t, 32> pages;  // 0 for none.
};

// Where a kept run's records are.
struct RunPlace {
  Word nanos;
  Word start;
  Label label;
  Word lane;
  Word first;  // Its thread's records, from this number up to that of its own.
  Word last;
  std::int64_t clock_step_ns;  // The header's, at the time.
};

struct SlowRun {
  static constexpr Word kBeingWritten = UINT64_MAX;
  static constexpr Word kUnknownMemory = UINT64_MAX;

  RunPlace place;
  Text shape;                // Empty if its row has the exact shape.
  Word shape_hash;           // The text is rewritten in place, so it counts only if this agrees.
  Word shape_room;           // The writer's own.
  Word memory_bytes;         // How much resident memory grew during it.
  std::uint32_t other_runs;  // How many runs of the process overlapped it.
  std::uint32_t is_debut;    // It was the first run of its series.
};

inline constexpr std::size_t kNoModel = 0;
inline constexpr std::size_t kOtherModels = 1;

// Places among a model's kept runs.
inline constexpr std::size_t kSlowest = 4;
inline constexpr std::size_t kAfterSlowRun = 4;  // The latest sample that a slow run brought about.
inline constexpr std::size_t kRaisedPeak = 5;    // The run that raised the peak of memory most.

struct ModelSums {
  // Runs whose operators were recorded.
  struct Detail {
    Word runs;
    Word nanos;
  };

  Word key;                      // 0 if the entry is free.
  Text facts;                    // JSON.
  Word first_ns;                 // Of its first session's first run.
  std::array<Detail, 2> detail;  // Warm, then cold.
  Word unsampled;                // Runs whose options the hook could not use.
  Word failed_detail;            // Warm runs in `detail` that failed part of the way.
  Word loads;                    // The loads that were timed, in this recording.
  Word load_ns;
};

struct Tokens {
  Word all;  // Of the runs that did not fail.
  Word timed;
};

struct alignas(64) Model {
  ModelSums sums;
  Text inputs;                   // Their names, in the order of a shape, each followed by a NUL.
  Word peak_rise;                // In bytes, during the kept run at kRaisedPeak.
  Word gauge_readings;           // Of the machine's speed.
  Word gauge_ns;                 // Their sum.
  Word least_gauge_ns_inverted;  // These two are the writer's own.
  Word since_gauge_ns;
  Word lead_ins;  // Runs that count as sampled, and only cleared a backlog.
  std::array<SlowRun, 6> kept;

  // These seven are the writer's own.
  Word overflow_rows;  // The first of one row for each kind.
  Word shapes;
  Word classes;
  Word groups;
  Word offered_inputs;
  Word slowest_input_ns;
  std::array<Word, 28> candidates;  // Shapes that have no row, and are counted until they earn one.

  std::array<Tokens, 2> tokens;  // Of a decoder's prefills, and of its decode.
};

struct alignas(64) Session {
  static constexpr Word kInherited = 1;  // It was created before the fork that made this process.
  static constexpr Word kLoadFailed = 2;
  static constexpr Word kKnowsMemory = 4;

  Word id;
  Word model;
  std::int64_t created_unix_ns;
  Word load_ns;
  Word runs;
  Word nanos;
  Word closed;
  std::uint32_t flags;
  std::int32_t load_kibibytes;  // How much resident memory grew across the load.
};

// A line of JSON, which counts only if the two tickets agree.
struct Note {
  Word ticket;
  std::array<char, 1008> json;  // Up to a NUL.
  Word ticket_again;
};

static_assert(sizeof(Header) == 4096 && sizeof(Record) == 40 && sizeof(Chunk) == 4096 &&
              sizeof(Head) == 64 && sizeof(Lane) == 2112 && sizeof(Slot) == 64 &&
              sizeof(Row) == 96 && sizeof(Tally) == 64 && sizeof(Series) == 256 &&
              sizeof(SlowRun) == 96 && sizeof(Model) == 1024 && sizeof(Session) == 64 &&
              sizeof(Note) == 1024);

}  // namespace opmeter::wire
