#include "formats/opr/totals.h"

#include <algorithm>
#include <set>

#include "formats/opr/contents.h"

namespace opmeter::opr {
namespace {

using wire::Kind;
using wire::Word;

template <typename Row>
Status CheckRegion(const Bytes& bytes, wire::Region region) {
  if (region.offset > bytes.size || region.count > (bytes.size - region.offset) / sizeof(Row))
    return Damaged("a table lies outside it");
  return {};
}

template <typename Row>
Status ReadRows(const Bytes& bytes, wire::Region region, Word first, std::span<Row> rows) {
  OPMETER_TRY(CheckRegion<Row>(bytes, region));
  if (first > region.count || rows.size() > region.count - first)
    return Damaged("a row lies outside its table");
  return bytes.read(region.offset + first * sizeof(Row), std::as_writable_bytes(rows));
}

// In blocks that stay in the processor's cache, until `take` gives false for one.
template <typename Row>
Status Scan(const Bytes& bytes, wire::Region region, auto take) {
  std::array<Row, (std::size_t{32} << 10) / sizeof(Row)> block;
  for (Word first = 0; first < region.count; first += block.size()) {
    const auto rows = std::span(block).first(std::min<Word>(block.size(), region.count - first));
    OPMETER_TRY(ReadRows<Row>(bytes, region, first, rows));
    if (!take(rows)) break;
  }
  return {};
}

template <typename Row>
Status ForEach(const Bytes& bytes, wire::Region region, auto take) {
  return Scan<Row>(bytes, region, [&](std::span<const Row> rows) {
    std::ranges::for_each(rows, take);
    return true;
  });
}

// Names are given out in order, and the rest of the table is empty.
Status ReadNames(const Bytes& bytes, Contents& contents) {
  return Scan<wire::Row>(bytes, contents.header.rows, [&](std::span<const wire::Row> rows) {
    contents.rows.insert(contents.rows.end(), rows.begin(), rows.end());
    return std::ranges::any_of(rows.last((rows.size() + 1) / 2),
                               [](const wire::Row& row) { return row.kind != Kind::kNone; });
  });
}

// Lanes come before rows, as in the file, so that each cell's row is there.
Status ReadRowsAndLanes(const Bytes& bytes, Contents& contents) {
  std::vector<wire::Head> heads;
  OPMETER_TRY(ForEach<wire::Head>(bytes, contents.header.heads, [&](const wire::Head& head) {
    if ((head.state & 0xff) != 0) heads.push_back(head);
  }));
  std::vector<wire::Cell> cells;
  std::vector<Word> written;
  OPMETER_TRY(ForEach<wire::Lane>(bytes, contents.header.lanes, [&](const wire::Lane& lane) {
    written.push_back(lane.retired);
    std::ranges::copy_if(lane.cells, std::back_inserter(cells), &wire::Cell::row);
  }));
  OPMETER_TRY(ReadNames(bytes, contents));
  for (const wire::Cell& cell : cells) {
    if (cell.row > contents.rows.size()) continue;
    wire::Totals& totals = contents.rows[cell.row - 1].totals[0];
    totals = {totals.calls + cell.totals.calls, totals.ticks + cell.totals.ticks,
              totals.self_ticks + cell.totals.self_ticks};
  }
  Word present = 0;
  for (const wire::Head& head : heads) {
    if (head.lane >= written.size()) continue;
    present += head.state & 0xff;
    written[head.lane] = std::max(written[head.lane], head.first + (head.state & 0xff));
  }
  Word all = 0;
  for (const Word count : written) all += count;
  contents.overwritten = all - std::min(all, present);
  return {};
}

Status ReadText(const Bytes& bytes, Contents& contents) {
  Word end = 0;
  const auto reach = [&](wire::Text text) { end = std::max(end, Word{text.offset} + text.size); };
  reach(contents.header.facts);
  for (const wire::Model& model : contents.models) reach(model.facts);
  for (const wire::Row& row : contents.rows) reach(row.text);
  OPMETER_TRY(CheckRegion<char>(bytes, contents.header.text));
  if (end > contents.header.text.count) return Damaged("a name lies outside its table");
  contents.text.resize(end);
  return ReadRows<char>(bytes, contents.header.text, 0, contents.text);
}

// A total that is once taken in stays, so it is checked against what centuries of work could make
// it.
Status CheckTotals(std::span<const Word> counts, MeanNanos time) {
  constexpr Word kMostCount = Word{1} << 48;
  constexpr MeanNanos kMostTime = 200 * std::chrono::years(1);
  if (time > kMostTime || std::ranges::any_of(counts, [](Word one) { return one > kMostCount; }))
    return Damaged("a total is larger than any process could make it");
  return {};
}

MeanNanos NanosOf(Word count) { return MeanNanos(static_cast<double>(count)); }

Status AddSeries(const Bytes& bytes, const wire::Header& header, Word index, ModelTotals& model) {
  wire::Series series;
  wire::WideBuckets sampled{};
  OPMETER_TRY(ReadRows<wire::Series>(bytes, header.series, index, {&series, 1}));
  if (header.sampled.count > 0) {
    OPMETER_TRY(ReadRows<wire::WideBuckets>(bytes, header.sampled, index, {&sampled, 1}));
  } else if (series.sampled > 0) {
    sampled[wire::BucketOf(series.sampled_ns / series.sampled) / wire::kBucketsInWide] =
        series.sampled;
  }
  model.time += NanosOf(series.sum_ns) + NanosOf(series.sampled_ns);
  OPMETER_TRY(CheckTotals(series.buckets, model.time));
  OPMETER_TRY(CheckTotals(sampled, {}));
  for (std::size_t i = 0; i < wire::kBuckets; ++i)
    model.runs[i / wire::kBucketsInWide] += series.buckets[i];
  for (std::size_t i = 0; i < sampled.size(); ++i) model.runs[i] += sampled[i];
  return {};
}

OperatorTotals OperatorNamed(std::string_view text) {
  OperatorTotals op;
  for (std::string* part : {&op.name, &op.type, &op.backend}) {
    *part = text.substr(0, text.find('\0'));
    text.remove_prefix(std::min(part->size() + 1, text.size()));
  }
  // The app's own operators have only a tag.
  if (op.type.empty()) op.type = op.name;
  return op;
}

Status AddRowTotals(const Bytes& bytes, const Contents& contents, Totals& totals) {
  const auto length = [&](Word ticks) { return NanosOf(ticks) * contents.header.nanos_per_tick; };
  std::set<std::uint32_t> counted;
  for (std::size_t i = 0; i < contents.rows.size(); ++i) {
    const wire::Row& row = contents.rows[i];
    const auto found = totals.models.find(row.model);
    if (found == totals.models.end()) continue;
    ModelTotals& model = found->second;
    const auto& [warm, other] = row.totals;
    OPMETER_TRY(CheckTotals(std::array{warm.calls, other.calls},
                            length(std::max(warm.self_ticks, other.ticks))));
    const bool is_overflow = i < wire::kKinds * contents.models.size();
    const std::string_view text = is_overflow ? "(other)" : contents.TextOf(row.text);
    if (is_overflow && row.kind == Kind::kOperator) totals.unnamed += warm.calls + other.calls;
    if (is_overflow && row.kind == Kind::kEvent) totals.unnamed += warm.calls;
    if (row.kind == Kind::kRun && row.model != wire::kNoModel && counted.insert(row.series).second)
      OPMETER_TRY(AddSeries(bytes, contents.header, row.series, model));
    if (row.kind == Kind::kOperator && warm.calls > 0)
      model.operators.emplace_back(OperatorNamed(text)).self = length(warm.self_ticks);
    if (row.kind == Kind::kError && warm.calls + other.calls > 0) {
      ErrorTotals& error = model.errors[std::string(text)];
      error = {error.count + warm.calls, error.failed_runs + other.calls,
               error.failed_time + length(other.ticks)};
    }
  }
  return {};
}

Status ReadLog(const Bytes& bytes, Totals& totals) {
  OPMETER_TRY(ForEach<wire::Session>(bytes, totals.header.session_rows, [&](const auto& row) {
    if (row.id != 0) totals.sessions.push_back(row);
  }));
  std::ranges::sort(totals.sessions, {}, &wire::Session::id);
  return ForEach<wire::Note>(bytes, totals.header.note_rows, [&](const wire::Note& note) {
    if (note.ticket != 0 && note.ticket == note.ticket_again)
      totals.notes[note.ticket].assign(note.json.begin(), std::ranges::find(note.json, '\0'));
  });
}

}  // namespace

Result<Totals> ReadTotals(const Bytes& bytes, bool with_log) {
  Contents contents{};
  wire::Header& header = contents.header;
  if (bytes.size < sizeof header) return Damaged("it is cut short");
  if (bytes.size > wire::kMostSize) return TooLarge("it is larger than any recording");
  OPMETER_TRY(bytes.read(0, std::as_writable_bytes(std::span(&header, 1))));
  OPMETER_TRY(CheckHeader(header, bytes.size));

  Totals totals{header};
  // A session is listed after its model, so this order gives each its model.
  if (with_log) OPMETER_TRY(ReadLog(bytes, totals));
  contents.models.resize(header.models.count);
  OPMETER_TRY(ReadRows<wire::Model>(bytes, header.models, 0, contents.models));
  OPMETER_TRY(ReadRowsAndLanes(bytes, contents));
  OPMETER_TRY(ReadText(bytes, contents));
  totals.facts = contents.TextOf(header.facts);
  totals.overwritten = contents.overwritten;
  for (std::size_t place = 0; place < contents.models.size(); ++place) {
    const wire::Model& model = contents.models[place];
    OPMETER_TRY(CheckTotals(std::array{model.loads, model.unsampled, model.detail[0].runs,
                                       header.dropped, totals.overwritten},
                            NanosOf(model.load_ns)));
    // The last place is taken before any model goes without one.
    const bool is_used = place == wire::kOtherModels ? contents.models.back().key != 0
                                                     : place == wire::kNoModel || model.key != 0;
    if (is_used) totals.models[place] = {model, std::string(contents.TextOf(model.facts))};
  }
  OPMETER_TRY(AddRowTotals(bytes, contents, totals));
  return totals;
}

Result<bool> HasOpenEvent(const Bytes& bytes, const wire::Header& header) {
  bool found = false;
  OPMETER_TRY(ForEach<wire::Slot>(bytes, header.slots, [&](const wire::Slot& slot) {
    found |= (slot.handle & wire::Slot::kOpen) != 0;
  }));
  return found;
}

}  // namespace opmeter::opr
