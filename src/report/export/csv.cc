#include <fmt/format.h>

#include "core/io/utf8.h"
#include "report/export/text.h"
#include "report/export/writers.h"
#include "report/json_values.h"

namespace opmeter::exports {
namespace {

// A spreadsheet runs a cell that starts like a formula, even in quotes or after spaces.
std::string Cell(std::string_view text) {
  if (text.empty()) return "";
  const std::size_t first = text.find_first_not_of(std::string_view(" \n\0", 3));
  const bool is_formula = first != std::string_view::npos &&
                          std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char one : ValidUtf8(text)) {
    if (one == '"') cell += '"';
    cell += one == '\0' ? std::string_view("\uFFFD") : std::string_view(&one, 1);
  }
  return cell + '"';
}

std::string Cell(std::optional<Nanos> time) { return time ? fmt::to_string(time->count()) : ""; }

std::string Row(const std::string& profile, const OperatorSummary& op) {
  const std::string work =
      op.cost ? fmt::format("{},{}", op.cost->work.flops, op.cost->work.bytes) : ",";
  return fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\r\n", profile, Cell(op.name),
                     Cell(op.type), Cell(op.family), Cell(op.backend), Cell(op.precision),
                     Cell(op.scope.value_or("")), op.calls, op.self.count(), op.share,
                     op.total.count(), Cell(op.raw), Cell(op.device), work, LinkName(op.link),
                     Cell(JsonStrings(op.source_nodes)));
}

}  // namespace

void WriteCsv(std::span<const Excerpt> excerpts, Outlet& out) {
  out.Add(
      "profile,name,type,family,backend,precision,scope,calls,self_ns,share,total_ns,raw_ns,"
      "device_ns,flops,bytes,link,source_nodes\r\n");
  for (const Excerpt& excerpt : excerpts) {
    const Summary& summary = excerpt.summary;
    const std::string profile = Cell(excerpt.label);
    for (const OperatorSummary& op : summary.operators) out.Add(Row(profile, op));
    if (!summary.unattributed) continue;
    out.Add(fmt::format("{},{},,,,,,,{},{},,,,,,,\r\n", profile, Cell(kUnattributed),
                        Cell(summary.unattributed), summary.unattributed_share));
  }
}

}  // namespace opmeter::exports
