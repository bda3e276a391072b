#include <fmt/format.h>

#include <algorithm>

#include "formats/openvino/cells.h"
#include "formats/openvino/counters.h"
#include "formats/openvino/reports.h"
#include "formats/openvino/summary.h"
#include "formats/text.h"

namespace opmeter::openvino {
namespace {

using Cells = std::vector<std::string>;

struct Header {
  char separator = ';';
  std::size_t width = 0;
  std::size_t name = 0;
  std::size_t status = 0;
  std::size_t type = 0;
  std::size_t exec_type = 0;
  std::size_t real_time = 0;
};

Result<Header> ParseHeader(std::string_view line) {
  Header header{.separator = SeparatorOf(line)};
  const Cells titles = SplitCells(TitleKey(line), header.separator);
  header.width = titles.size();
  const auto column = [&](std::string_view title) -> Result<std::size_t> {
    const auto found = std::ranges::find(titles, TitleKey(title));
    if (found != titles.end()) return static_cast<std::size_t>(found - titles.begin());
    return BadInput(
        fmt::format("its OpenVINO table has no column \"{}\"; keep benchmark_app's column titles, "
                    "one in each cell, and remove any log prefixes",
                    title));
  };
  OPMETER_ASSIGN(header.name, column("layerName"));
  OPMETER_ASSIGN(header.status, column("execStatus"));
  OPMETER_ASSIGN(header.type, column("layerType"));
  OPMETER_ASSIGN(header.exec_type, column("execType"));
  OPMETER_ASSIGN(header.real_time, column("realTime (ms)"));
  return header;
}

// benchmark_app quotes nothing, so a separator in a name makes more cells.
void MendName(const Header& header, Cells& cells) {
  while (header.status == header.name + 1 && cells.size() > header.width &&
         !IsStatus(cells[header.status])) {
    cells[header.name] += header.separator + cells[header.status];
    cells.erase(cells.begin() + static_cast<std::ptrdiff_t>(header.status));
  }
}

class CounterTables {
 public:
  // Consumes the row that the text starts with.
  Status AddRow(std::string_view& text) {
    const std::string_view line =
        header_.width == 0 ? TakeLine(text) : TakeRow(text, header_.separator);
    if (HasTitles(line)) {
      counters_.EndTable(std::exchange(total_ms_, std::nullopt));
      OPMETER_ASSIGN(header_, ParseHeader(line));
      return {};
    }
    if (header_.width == 0) return {};
    Cells cells = SplitCells(line, header_.separator);
    if (std::ranges::any_of(cells, IsStatus)) return AddLayer(std::move(cells));
    cells.resize(std::max(cells.size(), header_.width));
    AddOther(cells);
    return {};
  }

  Result<Profile> Finish() && {
    counters_.EndTable(total_ms_);
    if (points_ && commas_) {
      return BadInput(
          "its times have both decimal points and commas, so a spreadsheet may have changed some; "
          "give the report as benchmark_app wrote it");
    }
    return std::move(counters_).Finish();
  }

 private:
  Status AddLayer(Cells cells) {
    MendName(header_, cells);
    if (header_.separator == ',' && cells.size() > header_.width) {
      return BadInput(
          "a row has more cells than the header, which happens when commas are both the separator "
          "and the decimal mark; save the file with semicolons as the separator");
    }
    // With nothing after it, the time itself may be cut short.
    if (cells.size() < std::min(header_.width, header_.real_time + 2)) {
      counters_.AddBadRow();
      return {};
    }
    cells.resize(header_.width);
    return counters_.Add({cells[header_.name], cells[header_.status], cells[header_.type],
                          cells[header_.exec_type], Time(cells[header_.real_time])});
  }

  // A total, a layer that is damaged, or text around the table.
  void AddOther(const Cells& cells) {
    // The Python tool's sorted report ends with "Total time: 0.63 milliseconds".
    constexpr std::string_view kSortedTotal = "total time: ";
    const std::string name = Lower(cells[header_.name]);
    if (name.starts_with(kSortedTotal)) {
      const std::string_view rest = std::string_view(name).substr(kSortedTotal.size());
      total_ms_ = ParseNumber(rest.substr(0, rest.find(' ')));
    } else if (name == "total") {
      total_ms_ = Time(cells[header_.real_time]);
    } else if (ParseNumber(cells[header_.real_time])) {
      counters_.AddBadRow();
    }
  }

  std::optional<double> Time(std::string_view cell) {
    const std::optional<double> time = ParseNumber(cell);
    if (time.value_or(0) > 0) {
      points_ |= cell.find('.') != kNotFound;
      commas_ |= cell.find(',') != kNotFound;
    }
    return time;
  }

  Counters counters_;
  Header header_;
  std::optional<double> total_ms_;
  bool points_ = false;
  bool commas_ = false;
};

// The separator is taken from just after the key, because a value such as "MULTI:CPU,GPU" can hold
// other separators.
char SeparatorAfterKey(std::string_view line) {
  const std::size_t at = line.find_first_of(";,\t|", 1);
  return at == kNotFound ? ';' : line[at];
}

}  // namespace

Result<Profile> ReadCsvCounters(std::string_view text) {
  CounterTables tables;
  while (!text.empty()) OPMETER_TRY(tables.AddRow(text));
  return std::move(tables).Finish();
}

Result<Profile> ReadCsvSummary(std::string_view text) {
  Facts setup;
  Facts results;
  Facts* section = &setup;
  while (!text.empty()) {
    const std::string_view line = TakeLine(text);
    const char separator = SeparatorAfterKey(line);
    Cells cells = SplitCells(line, separator);
    if (cells.size() == 1 && Lower(cells[0]) == "execution results") section = &results;
    // A decimal comma that was not quoted.
    if (cells.size() == 3 && separator == ',' && ParseNumber(cells[1] + "," + cells[2])) {
      cells[1] += "," + cells[2];
    }
    // A key's first row covers all runs. Its later rows cover groups of shapes, and are ignored.
    if (cells.size() >= 2) section->emplace(Lower(cells[0]), cells[1]);
  }
  return SummaryOf(setup, results);
}

}  // namespace opmeter::openvino
