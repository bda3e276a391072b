#include "formats/opr/contents.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace opmeter::opr {
namespace {

using wire::Word;

template <typename T>
Status Copy(std::string_view bytes, wire::Region region, T& table) {
  using Row = T::value_type;
  if (region.offset > bytes.size() || region.count > (bytes.size() - region.offset) / sizeof(Row))
    return Damaged("a table lies outside it");
  table.resize(region.count);
  if (region.count > 0)
    std::memcpy(table.data(), bytes.data() + region.offset, region.count * sizeof(Row));
  return {};
}

bool HasRow(const Contents& contents, Word row) {
  return row < contents.rows.size() && contents.rows[row].kind != wire::Kind::kNone;
}

// A later release may add kinds.
bool IsKnown(const Contents& contents, const wire::Record& record) {
  return static_cast<std::size_t>(contents.rows[record.label.row()].kind) <= wire::kKinds;
}

void CheckRows(Contents& contents) {
  for (wire::Row& row : contents.rows) {
    if (row.text.size <= wire::kLongestName && row.model < contents.models.size() &&
        row.series < contents.series.size())
      continue;
    contents.damaged += row.kind == wire::Kind::kNone ? 0 : 1;
    row = {};
  }
}

void AddCells(const wire::Lane& lane, Contents& contents) {
  for (const wire::Cell& cell : lane.cells) {
    if (!HasRow(contents, cell.row - 1)) continue;
    wire::Totals& totals = contents.rows[cell.row - 1].totals[0];
    totals = {totals.calls + cell.totals.calls, totals.ticks + cell.totals.ticks,
              totals.self_ticks + cell.totals.self_ticks};
  }
}

Status ReadRecords(std::string_view bytes, Contents& contents) {
  std::vector<wire::Head> heads;
  std::vector<wire::Lane> lanes;
  std::vector<wire::Chunk> chunks;
  std::vector<wire::Tail> tails;
  OPMETER_TRY(Copy(bytes, contents.header.heads, heads));
  OPMETER_TRY(Copy(bytes, contents.header.lanes, lanes));
  OPMETER_TRY(Copy(bytes, contents.header.chunks, chunks));
  OPMETER_TRY(Copy(bytes, contents.header.tails, tails));
  if (heads.size() != chunks.size() || tails.size() != chunks.size())
    return Damaged("its tables differ in length");
  Word present = 0;
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    const wire::Head& head = heads[i];
    const Word count = head.state & 0xff;
    if (head.lane >= lanes.size() || count > chunks[i].records.size()) {
      contents.damaged += count;
      continue;
    }
    if (head.state >> 8 != tails[i] || count == 0) continue;
    lanes[head.lane].retired = std::max(lanes[head.lane].retired, head.first + count);
    present += count;
    for (Word j = 0; j < count; ++j) {
      const wire::Record& record = chunks[i].records[j];
      if (!HasRow(contents, record.label.row())) {
        ++contents.damaged;
      } else if (IsKnown(contents, record)) {
        contents.kept.push_back({record, head.lane, head.first + j});
      }
    }
  }
  std::ranges::sort(contents.kept, {},
                    [](const Kept& one) { return std::pair(one.lane, one.number); });
  Word written = 0;
  for (const wire::Lane& lane : lanes) {
    written += lane.retired;
    AddCells(lane, contents);
  }
  contents.overwritten = written - std::min(written, present);
  return {};
}

}  // namespace

std::string_view Contents::TextOf(wire::Text part) const {
  return part.offset <= text.size() ? std::string_view(text).substr(part.offset, part.size) : "";
}

Status Damaged(std::string_view why) { return BadInput(why).WithContext("this .opr is damaged"); }

Status CheckHeader(const wire::Header& header, std::uint64_t size) {
  if (header.version > wire::kVersion) {
    return Unsupported("it is .opr version " + std::to_string(header.version) +
                       ", and this opmeter reads up to " + std::to_string(wire::kVersion) +
                       "; upgrade opmeter");
  }
  if (size < header.size) return Damaged("it is cut short");
  if (size > header.size)
    return Damaged("it is longer than it says; copy it as binary, not as text");
  if (!(header.nanos_per_tick > 0 && header.nanos_per_tick < 1e9))
    return Damaged("its clock has no rate");
  if (header.models.count == 0 || header.models.count > 256)
    return Damaged("its number of models is impossible");
  return {};
}

Result<Contents> ReadContents(std::string_view bytes) {
  Contents contents{};
  wire::Header& header = contents.header;
  if (bytes.size() < sizeof header) return Damaged("it is cut short");
  std::memcpy(&header, bytes.data(), sizeof header);
  OPMETER_TRY(CheckHeader(header, bytes.size()));

  std::vector<wire::Slot> slots;
  std::vector<wire::Note> notes;
  OPMETER_TRY(Copy(bytes, header.models, contents.models));
  OPMETER_TRY(Copy(bytes, header.session_rows, contents.sessions));
  OPMETER_TRY(Copy(bytes, header.rows, contents.rows));
  OPMETER_TRY(Copy(bytes, header.series, contents.series));
  OPMETER_TRY(Copy(bytes, header.text, contents.text));
  OPMETER_TRY(Copy(bytes, header.slots, slots));
  OPMETER_TRY(Copy(bytes, header.note_rows, notes));
  CheckRows(contents);
  OPMETER_TRY(ReadRecords(bytes, contents));

  for (const wire::Slot& slot : slots) {
    if ((slot.handle & wire::Slot::kOpen) != 0 && HasRow(contents, slot.record.label.row()) &&
        IsKnown(contents, slot.record))
      contents.open.push_back(slot.record);
  }
  std::erase_if(contents.sessions, [&](const wire::Session& one) {
    return one.id == 0 || one.id > UINT32_MAX || one.model >= contents.models.size();
  });
  std::ranges::sort(contents.sessions, {}, &wire::Session::id);
  std::map<Word, std::string> lines;
  for (const wire::Note& note : notes) {
    if (note.ticket != 0 && note.ticket == note.ticket_again)
      lines[note.ticket].assign(note.json.begin(), std::ranges::find(note.json, '\0'));
  }
  for (auto& [ticket, line] : lines) contents.notes.push_back(std::move(line));
  return contents;
}

void LeaveOutOpenRuns(Contents& contents) {
  std::map<std::pair<std::uint32_t, int>, Word> starts;  // By thread and model.
  for (const wire::Record& record : contents.open) {
    const wire::Row& row = contents.rows[record.label.row()];
    if (row.kind == wire::Kind::kRun) starts[{record.label.thread(), row.model}] = record.start;
  }
  const auto take = [](Word& total, Word part) { total -= std::min(total, part); };
  // An operator's record comes after those of the operators in it.
  std::vector<wire::Record> loose;
  for (const auto& [record, lane, number] : contents.kept) {
    wire::Row& row = contents.rows[record.label.row()];
    const auto run = starts.find({record.label.thread(), row.model});
    if (row.kind != wire::Kind::kOperator || run == starts.end() || record.start < run->second)
      continue;
    Word self = record.ticks;
    for (; !loose.empty() && loose.back().label.thread() == record.label.thread() &&
           loose.back().start >= record.start;
         loose.pop_back())
      take(self, loose.back().ticks);
    loose.push_back(record);
    wire::Totals& totals = row.totals[(record.label.flags() & wire::kCold) != 0 ? 1 : 0];
    take(totals.calls, 1);
    take(totals.ticks, record.ticks);
    take(totals.self_ticks, self);
  }
}

}  // namespace opmeter::opr
