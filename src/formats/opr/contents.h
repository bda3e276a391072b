#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "wire/recording.h"

namespace opmeter::opr {

struct Kept {
  wire::Record record;
  wire::Word lane;
  wire::Word number;  // Among all of its lane's.
};

// The tables of an .opr file, with only what is committed. Every row's model and series exists, and
// so does every record's row.
struct Contents {
  wire::Header header;
  std::vector<wire::Model> models;
  std::vector<wire::Session> sessions;  // Oldest first.
  std::vector<wire::Row> rows;          // With the lanes' cells added.
  std::vector<wire::Series> series;
  std::string text;
  std::vector<std::string> notes;  // Oldest first.
  std::vector<Kept> kept;          // By lane and number.
  std::vector<wire::Record> open;
  wire::Word overwritten = 0;
  wire::Word damaged = 0;  // Records and rows that were left out.

  std::string_view TextOf(wire::Text part) const;
};

Status Damaged(std::string_view why);
// `size` is that of its file.
Status CheckHeader(const wire::Header& header, std::uint64_t size);

Result<Contents> ReadContents(std::string_view bytes);

// Takes the operators of runs that have not ended out of the totals, which are of whole runs.
void LeaveOutOpenRuns(Contents& contents);

}  // namespace opmeter::opr
