#include "formats/opr/contents.h"

#include <algorithm>
#include <map>

#include "formats/opr/version1.h"

namespace opmeter::opr {
namespace {

using wire::Word;
using enum wire::Table;

bool HasRow(const Contents& contents, Word row) {
  return row < contents.rows.size() && contents.rows[row].kind != wire::Kind::kNone;
}

// A later release may add kinds.
bool IsKnown(const Contents& contents, const wire::Record& record) {
  return static_cast<std::size_t>(contents.rows[record.label.row()].kind) <= wire::kKinds;
}

Status CheckPreamble(const wire::Preamble& header, std::uint64_t size) {
  if (header.version > wire::kVersion) {
    return Unsupported("it is .opr version " + std::to_string(header.version) +
                       ", and this opmeter reads up to version " + std::to_string(wire::kVersion) +
                       "; upgrade opmeter");
  }
  if (size > wire::kMostSize) return TooLarge("it is larger than any recording can be");
  if (size < header.size) return Damaged("it is cut short");
  if (!(header.nanos_per_tick > 0 && header.nanos_per_tick < 1e9))
    return Damaged("its clock rate is invalid");
  return {};
}

class Reader {
 public:
  explicit Reader(const Bytes& bytes) : bytes_(bytes) {}

  // The order of the tables lets a live writer go on meanwhile. The heads come first and the tails
  // last, and whatever refers to a row comes before the rows.
  Result<Contents> Read(Records records) && {
    OPMETER_TRY(ReadHeader());
    std::vector<wire::Slot> slots;
    std::vector<wire::Note> notes;
    OPMETER_TRY(Take(kHeads, heads_));
    OPMETER_TRY(Take(kLanes, lanes_));
    OPMETER_TRY(Take(kLaneSlots, slots));
    OPMETER_TRY(Take(kSharedSlots, slots));
    OPMETER_TRY(Take(kSessions, contents_.sessions));
    OPMETER_TRY(Take(kNotes, notes));
    OPMETER_TRY(Take(kMemory, contents_.memory));
    OPMETER_TRY(is_version1() ? version1::ReadNames(bytes_, contents_) : ReadNames());
    OPMETER_TRY(Take(kText, contents_.text));
    if (contents_.models.empty() || contents_.models.size() > UINT16_MAX)
      return Damaged("its number of models is out of range");
    CheckRows();
    OPMETER_TRY(ReadRing(records));

    for (const wire::Slot& slot : slots) {
      if ((slot.handle & wire::Slot::kOpen) != 0 && HasRow(contents_, slot.record.label.row()) &&
          IsKnown(contents_, slot.record))
        contents_.open.push_back(slot.record);
    }
    contents_.session_places = contents_.sessions.size();
    std::erase_if(contents_.sessions, [&](const wire::Session& one) {
      return one.id == 0 || one.id > UINT32_MAX || one.model >= contents_.models.size();
    });
    std::ranges::sort(contents_.sessions, {}, &wire::Session::id);
    contents_.note_places = notes.size();
    for (const wire::Note& note : notes) {
      if (note.ticket != 0 && note.ticket == note.ticket_again)
        contents_.notes[note.ticket].assign(note.json.begin(), std::ranges::find(note.json, '\0'));
    }
    return std::move(contents_);
  }

 private:
  bool is_version1() const { return contents_.header.version < 2; }
  // In a file that grows, what was added while it was read may refer to what is not yet listed.
  Word IfDamage(Word count) const {
    return is_version1() || contents_.header.closed != 0 ? count : 0;
  }

  Status Take(wire::Table table, auto& rows) {
    return ReadTable(bytes_, contents_.header.size, layout_[table], rows);
  }

  Status ReadHeader() {
    wire::Header header{};
    const std::span bytes = std::as_writable_bytes(std::span(&header, 1));
    if (bytes_.size() < sizeof header.preamble) return Damaged("it is cut short");
    OPMETER_TRY(bytes_.read(0, bytes.first(std::min<std::uint64_t>(bytes.size(), bytes_.size()))));
    contents_.header = header.preamble;
    OPMETER_TRY(CheckPreamble(header.preamble, bytes_.size()));
    if (is_version1()) {
      OPMETER_ASSIGN(layout_, version1::ReadLayout(bytes_, contents_));
      return {};
    }
    if (header.extent_count > header.extents.size()) return Damaged("it lists too many extents");
    contents_.clock_step_ns = header.clock_step_ns;
    contents_.signal = header.signal;
    contents_.growth_was_refused = header.growth_refused != 0;
    contents_.peak_bytes = header.peak_bytes;
    for (const wire::Extent& extent : std::span(header.extents).first(header.extent_count)) {
      if (extent.table >= wire::kTables || header.used[extent.table] == 0) continue;
      if (IfDamage(1) == 0 && extent.offset >= header.preamble.size) break;
      const Word count = std::min<Word>(extent.rows, header.used[extent.table]);
      header.used[extent.table] -= count;
      layout_.regions[extent.table].push_back({extent.offset, count});
    }
    return {};
  }

  Status ReadNames() {
    std::vector<wire::Series> stored;
    std::vector<wire::Page> pages;
    OPMETER_TRY(Take(kModels, contents_.models));
    OPMETER_TRY(Take(kTallies, contents_.tallies));
    OPMETER_TRY(Take(kRows, contents_.rows));
    OPMETER_TRY(Take(kSeries, stored));
    OPMETER_TRY(Take(kPages, pages));
    for (const wire::Series& one : stored) {
      Series& series = contents_.series.emplace_back(Series{one});
      for (std::size_t i = 0; i < one.pages.size(); ++i) {
        if (one.pages[i] == 0 || one.pages[i] >= pages.size()) continue;
        // The page is emptied, so that a damaged file cannot count it twice.
        const wire::Page page = std::exchange(pages[one.pages[i]], {});
        for (std::size_t j = 0; j < page.size(); ++j) {
          const std::size_t bucket = i * page.size() + j;
          const std::size_t wide = bucket - wire::kFirstWidePage * page.size();
          if (page[j] != 0 && bucket < wire::kBuckets) series.buckets.emplace_back(bucket, page[j]);
          if (page[j] != 0 && wide < wire::kWideBuckets)
            series.wide_buckets.emplace_back(wide, page[j]);
        }
      }
      if (one.unplaced != 0 && one.unplaced_bucket < wire::kBuckets)
        series.buckets.emplace_back(one.unplaced_bucket, one.unplaced);
    }
    return {};
  }

  void CheckRows() {
    for (wire::Row& row : contents_.rows) {
      const std::size_t longest =
          row.kind == wire::Kind::kRun ? wire::kLongestShape : wire::kLongestName;
      if (row.text.size <= longest && row.model < contents_.models.size() &&
          row.series < contents_.series.size() &&
          Word{row.text.offset} + row.text.size <= contents_.text.size())
        continue;
      contents_.damaged += IfDamage(row.kind == wire::Kind::kNone ? 0 : 1);
      row = {};
    }
    const auto is = [&](Word row, wire::Kind kind) {
      return HasRow(contents_, row) && contents_.rows[row].kind == kind;
    };
    std::erase_if(contents_.tallies, [&](const wire::Tally& tally) {
      return !is(tally.row, wire::Kind::kOperator) || !is(tally.group, wire::Kind::kGroup) ||
             tally.spikes >= tally.calls;
    });
    for (Series& series : contents_.series) {
      if (!is(series.group, wire::Kind::kGroup)) series.group = 0;
    }
  }

  Status ReadRing(Records records) {
    std::vector<wire::Chunk> chunks;
    std::vector<wire::Tail> tails;
    if (records == Records::kRead) OPMETER_TRY(Take(kChunks, chunks));
    OPMETER_TRY(Take(kTails, tails));
    Word present = 0;
    for (std::size_t i = 0; i < std::min(heads_.size(), tails.size()); ++i) {
      const wire::Head& head = heads_[i];
      const Word count = head.state & 0xff;
      if (head.lane >= lanes_.size() || count > wire::Chunk().records.size()) {
        contents_.damaged += IfDamage(count);
        continue;
      }
      if (head.state >> 8 != tails[i] || count == 0) continue;
      lanes_[head.lane].retired = std::max(lanes_[head.lane].retired, head.first + count);
      present += count;
      for (Word j = 0; j < count && i < chunks.size(); ++j) {
        const wire::Record& record = chunks[i].records[j];
        if (!HasRow(contents_, record.label.row())) {
          contents_.damaged += IfDamage(1);
        } else if (IsKnown(contents_, record)) {
          contents_.kept.push_back({record, head.lane, head.first + j});
        }
      }
    }
    std::ranges::sort(contents_.kept, {},
                      [](const Kept& one) { return std::pair(one.lane, one.number); });
    Word written = 0;
    for (const wire::Lane& lane : lanes_) {
      written += lane.retired;
      AddCells(lane);
    }
    contents_.overwritten = written - std::min(written, present);
    return {};
  }

  void AddCells(const wire::Lane& lane) {
    for (const wire::Cell& cell : lane.cells) {
      if (!HasRow(contents_, cell.row - 1)) continue;
      wire::Totals& totals = contents_.rows[cell.row - 1].totals[0];
      totals = {totals.calls + cell.totals.calls, totals.ticks + cell.totals.ticks,
                totals.self_ticks + cell.totals.self_ticks};
    }
  }

  const Bytes& bytes_;
  Contents contents_{};
  Layout layout_;
  std::vector<wire::Head> heads_;
  std::vector<wire::Lane> lanes_;
};

// A tally does not say whether this call was a spike, so it loses a call of the usual length.
void TakeOutUsualCall(wire::Tally& tally) {
  if (tally.calls <= tally.spikes) return;
  tally.usual_ticks -= tally.usual_ticks / (tally.calls - tally.spikes);
  tally.inner_ticks -= tally.inner_ticks / tally.calls;
  --tally.calls;
}

}  // namespace

std::string_view Contents::TextOf(wire::Text part) const {
  return part.offset <= text.size() ? std::string_view(text).substr(part.offset, part.size) : "";
}

Bytes BytesIn(std::string_view text) {
  return {[text] { return text.size(); },
          [text](std::uint64_t offset, std::span<std::byte> into) {
            std::ranges::copy(std::as_bytes(std::span(text)).subspan(offset, into.size()),
                              into.begin());
            return Status();
          }};
}

Status Damaged(std::string_view why) { return BadInput(why).WithContext("this .opr is damaged"); }

Result<Contents> ReadContents(const Bytes& bytes, Records records) {
  return Reader(bytes).Read(records);
}

void LeaveOutOpenRuns(Contents& contents) {
  std::map<std::pair<std::uint32_t, int>, wire::Record> runs;  // By thread and model.
  for (const wire::Record& record : contents.open) {
    const wire::Row& row = contents.rows[record.label.row()];
    if (row.kind == wire::Kind::kRun) runs[{record.label.thread(), row.model}] = record;
  }
  if (runs.empty()) return;
  std::map<std::pair<std::uint32_t, std::uint32_t>, wire::Tally*> tallies;  // By row and group.
  for (wire::Tally& tally : contents.tallies) tallies[{tally.row, tally.group}] = &tally;
  const auto take = [](Word& total, Word part) { total -= std::min(total, part); };
  // An operator's record comes after those of the operators in it.
  std::vector<wire::Record> loose;
  for (const auto& [record, lane, number] : contents.kept) {
    wire::Row& row = contents.rows[record.label.row()];
    const auto run = runs.find({record.label.thread(), row.model});
    if (row.kind != wire::Kind::kOperator || run == runs.end() || record.start < run->second.start)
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
    const wire::Label of_run = run->second.label;
    const auto tally = tallies.find(
        {record.label.row(), contents.series[contents.rows[of_run.row()].series].group});
    if (tally != tallies.end() &&
        (of_run.flags() & (wire::kSampled | wire::kCold)) == wire::kSampled)
      TakeOutUsualCall(*tally->second);
  }
}

}  // namespace opmeter::opr
