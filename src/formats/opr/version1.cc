#include "formats/opr/version1.h"

#include <algorithm>

namespace opmeter::opr::version1 {
namespace {

using wire::Word;

struct Header {
  wire::Preamble preamble;
  Region heads, lanes, slots, models, sessions, rows, series, text, notes, chunks, tails;
  std::int64_t clock_step_ns;
  Region sampled;  // A row for each series, or none at all.
  std::array<Word, 28> unused;
};

struct Row {
  wire::Kind kind;
  std::uint8_t model;
  std::uint16_t type;
  std::uint32_t series;
  wire::Text text;
  Word key;
  std::array<wire::Totals, 2> totals;
};

struct StoredSeries {
  wire::RunSums sums;
  std::array<Word, 8> unused;
  std::array<Word, wire::kBuckets> buckets;
};

using WideBuckets = std::array<Word, wire::kWideBuckets>;

struct Model {
  struct SlowRun {
    wire::RunPlace place;
    Word unused;
  };

  wire::ModelSums sums;
  std::array<Word, 5> unused;
  std::array<SlowRun, 5> kept;
};

static_assert(sizeof(Header) == 512 && sizeof(Row) == 72 && sizeof(StoredSeries) == 7168 &&
              sizeof(Model) == 448);

// The first rows, one for each of these kinds and each model, stand for names that found no room.
constexpr std::size_t kKinds = 5;

Result<Header> ReadHeader(const Bytes& bytes) {
  Header header{};
  if (bytes.size() < sizeof header) return Damaged("it is cut short");
  OPMETER_TRY(bytes.read(0, std::as_writable_bytes(std::span(&header, 1))));
  return header;
}

Series::Counts CountsIn(std::span<const Word> buckets) {
  Series::Counts counts;
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    if (buckets[i] != 0) counts.emplace_back(i, buckets[i]);
  }
  return counts;
}

// Most of the table is unused, so only the series that a row names are read.
Status ReadSeries(const Bytes& bytes, const Header& header, Contents& contents) {
  const Word size = header.preamble.size;
  if (header.series.count > size / sizeof(StoredSeries))
    return Damaged("a table lies outside the file");
  Word count = 0;
  for (const wire::Row& row : contents.rows) count = std::max<Word>(count, row.series + Word{1});
  count = std::min(count, header.series.count);
  std::vector<StoredSeries> stored;
  std::vector<WideBuckets> sampled;
  OPMETER_TRY(ReadTable(bytes, size, {{{header.series.offset, count}}}, stored));
  if (header.sampled.count == header.series.count)
    OPMETER_TRY(ReadTable(bytes, size, {{{header.sampled.offset, count}}}, sampled));
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const wire::RunSums& sums = stored[i].sums;
    Series& series = contents.series.emplace_back(Series{{sums}, CountsIn(stored[i].buckets)});
    if (i < sampled.size()) {
      series.wide_buckets = CountsIn(sampled[i]);
    } else if (sums.sampled > 0) {
      series.wide_buckets = {
          {wire::BucketOf(sums.sampled_ns / sums.sampled) / wire::kBucketsInWide, sums.sampled}};
    }
  }
  return {};
}

}  // namespace

Result<Layout> ReadLayout(const Bytes& bytes, Contents& contents) {
  using enum wire::Table;
  OPMETER_ASSIGN(const Header header, ReadHeader(bytes));
  if (bytes.size() > header.preamble.size)
    return Damaged("it is longer than its header says; copy it in binary mode, not text mode");
  if (header.heads.count != header.chunks.count || header.tails.count != header.chunks.count)
    return Damaged("its tables differ in length");
  contents.clock_step_ns = header.clock_step_ns;
  Layout layout;
  for (const auto& [table, region] : {std::pair(kHeads, header.heads),
                                      {kLanes, header.lanes},
                                      {kLaneSlots, header.slots},
                                      {kSessions, header.sessions},
                                      {kText, header.text},
                                      {kNotes, header.notes},
                                      {kChunks, header.chunks},
                                      {kTails, header.tails}})
    layout[table] = {region};
  return layout;
}

Status ReadNames(const Bytes& bytes, Contents& contents) {
  constexpr Word kMostModels = 256;
  OPMETER_ASSIGN(const Header header, ReadHeader(bytes));
  if (header.models.count > kMostModels) return Damaged("its number of models is out of range");
  std::vector<Model> models;
  std::vector<Row> rows;
  OPMETER_TRY(ReadTable(bytes, header.preamble.size, {&header.models, 1}, models));
  OPMETER_TRY(ReadTable(bytes, header.preamble.size, {&header.rows, 1}, rows));
  for (const Model& old : models) {
    wire::Model& model = contents.models.emplace_back(wire::Model{old.sums});
    for (std::size_t i = 0; i < old.kept.size(); ++i)
      model.kept[i] = {.place = old.kept[i].place, .memory_bytes = wire::SlowRun::kUnknownMemory};
  }
  for (const Row& old : rows) {
    const bool is_overflow = contents.rows.size() < kKinds * models.size();
    // A kind that this version did not have must not be taken for a later version's.
    const bool is_known = static_cast<std::size_t>(old.kind) <= kKinds;
    contents.rows.push_back({.kind = is_known ? old.kind : wire::Kind{UINT8_MAX},
                             .scope = is_overflow ? wire::Scope::kOverflow : wire::Scope::kName,
                             .type = old.type,
                             .model = old.model,
                             .series = old.series,
                             .text = old.text,
                             .key = old.key,
                             .totals = old.totals});
  }
  return ReadSeries(bytes, header, contents);
}

}  // namespace opmeter::opr::version1
