#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/opr/tables.h"

namespace opmeter::opr {

struct Kept {
  wire::Record record;
  wire::Word lane;
  wire::Word number;  // Among all of its lane's.
};

struct Series : wire::Series {
  using Counts = std::vector<std::pair<std::size_t, wire::Word>>;  // By bucket. None is 0.

  Counts buckets;
  Counts wide_buckets;  // Of the sampled runs.
};

// The tables of an .opr file of any version, as the latest has them, with only what is committed.
// Every row's model and series exists, and so does every record's and every tally's row.
struct Contents {
  wire::Preamble header;
  std::int64_t clock_step_ns = 0;
  wire::Word signal = 0;
  wire::Word peak_bytes = 0;
  bool growth_was_refused = false;
  std::vector<wire::MemoryPoint> memory;
  std::vector<wire::Model> models;
  std::vector<wire::Session> sessions;  // Oldest first.
  std::vector<wire::Row> rows;          // With the lanes' cells added.
  std::vector<Series> series;
  std::vector<wire::Tally> tallies;
  std::string text;
  std::map<wire::Word, std::string> notes;  // By ticket.
  wire::Word session_places = 0;            // How many of each the file has room for.
  wire::Word note_places = 0;
  std::vector<Kept> kept;  // By lane and number.
  std::vector<wire::Record> open;
  wire::Word overwritten = 0;
  wire::Word damaged = 0;  // Records and rows that were left out.

  std::string_view TextOf(wire::Text part) const;
};

// The records are most of a file. Without them, a live one can be read again and again.
enum class Records : std::uint8_t { kRead, kOnlyCount };

Result<Contents> ReadContents(const Bytes& bytes, Records records = Records::kRead);

// Takes the operators of runs that have not ended out of the totals, which are of whole runs.
void LeaveOutOpenRuns(Contents& contents);

}  // namespace opmeter::opr
