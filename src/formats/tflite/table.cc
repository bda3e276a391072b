#include "formats/tflite/table.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <vector>

#include "formats/text.h"

namespace opmeter::tflite {
namespace {

using Millis = std::chrono::duration<double, std::milli>;

// The columns between the type and the name, less the old one for the start.
enum Column : std::uint8_t { kFirst, kAverage, kShare, kCumulative, kMemory, kCalls, kColumns };

std::size_t CountFigures(const Layout& layout) { return kColumns + (layout.has_start ? 1 : 0); }

// benchmark_model quotes nothing, but a spreadsheet does, and pads its rows with empty cells.
std::vector<std::string> Cells(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quoted && line.substr(i, 2) == "\"\"") {
      cells.back() += line[i++];
    } else if (line[i] == '"' && (quoted || cells.back().empty())) {
      quoted = !quoted;
    } else if (line[i] == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  while (!cells.empty() && Trim(cells.back()).empty()) cells.pop_back();
  return cells;
}

// A share is "nan%" in a table whose times are all zero. Spreadsheets write decimal commas.
std::optional<double> Figure(std::string_view cell) {
  cell = Trim(cell);
  if (cell.ends_with('%')) cell = Trim(cell.substr(0, cell.size() - 1));
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Types and names hold separators, so only the figures between them say where each ends.
std::optional<std::size_t> FindFigures(std::span<const std::string_view> cells,
                                       const Layout& layout) {
  const std::size_t count = CountFigures(layout);
  std::size_t run = 0;
  for (std::size_t end = 2; end < cells.size(); ++end) {
    run = Figure(cells[end - 1]) ? run + 1 : 0;
    if (run < count) continue;
    // The last word of a type may be a number.
    const auto is_share = [&](Column column) {
      return cells[end - kColumns + column].ends_with('%');
    };
    if (layout.separator != 0 || (is_share(kShare) && is_share(kCumulative))) return end - count;
  }
  return std::nullopt;
}

std::optional<Row> ReadFigures(std::span<const std::string_view> figures) {
  const auto value = [&](Column column) { return Figure(figures[column]).value_or(-1); };
  Row row{.average = Millis(value(kAverage)), .calls = value(kCalls)};
  // Written so that a NaN fails.
  const bool in_range = row.average.count() >= 0 && row.calls >= 0 && row.calls < kMaxSpans &&
                        row.average.count() * (row.calls + 1) <= MeanNanos(kMaxDuration).count();
  if (!in_range) return std::nullopt;
  if (Has(figures[kShare], "%") && value(kShare) >= 0 && value(kShare) <= 100) {
    row.share = value(kShare) / 100;
  }
  return row;
}

std::optional<Row> ParseAligned(std::string_view line, const Layout& layout) {
  const std::vector<std::string_view> words = Words(line);
  const std::optional<std::size_t> at = FindFigures(words, layout);
  if (!at) return std::nullopt;
  const std::size_t end = *at + CountFigures(layout);
  std::optional<Row> row = ReadFigures(std::span(words).subspan(end - kColumns, kColumns));
  if (!row) return std::nullopt;
  const std::string_view front = line.substr(0, words[*at].data() - line.data());
  // A tab comes before the type, unless a terminal has made spaces of it.
  const std::size_t tab = front.rfind('\t', front.find_last_not_of(" \t"));
  row->type = Trim(tab != std::string_view::npos ? front.substr(tab)
                                                 : DropWords(front, layout.prefix_words));
  row->name = Trim(line.substr(words[end].data() - line.data()));
  row->average_error = Millis(0.0005);
  row->share_error = 0.000005;
  return row;
}

// Cells that were split at a comma still begin with the space that followed it.
std::string Rejoin(std::span<const std::string_view> cells, char separator) {
  std::string text;
  for (const std::string_view cell : cells) {
    if (!text.empty()) text += cell.starts_with(' ') ? ", " : std::string(1, separator);
    text += Trim(cell);
  }
  // benchmark_model writes the commas of a name as tabs.
  std::ranges::replace(text, '\t', ',');
  return text;
}

std::optional<Row> ParseSeparated(std::string_view line, const Layout& layout) {
  std::vector<std::string> owned = Cells(DropWords(line, layout.prefix_words), layout.separator);
  // A spreadsheet that expects another separator keeps the whole line in one cell.
  if (owned.size() == 1) owned = Cells(owned[0], layout.separator);
  const std::vector<std::string_view> views(owned.begin(), owned.end());
  const std::span cells(views);
  const std::optional<std::size_t> at = FindFigures(cells, layout);
  if (!at) return std::nullopt;
  const std::size_t end = *at + CountFigures(layout);
  std::optional<Row> row = ReadFigures(cells.subspan(end - kColumns, kColumns));
  if (!row) return std::nullopt;
  std::size_t first = 0;
  while (first < *at && Trim(cells[first]).empty()) ++first;
  row->type = Rejoin(cells.subspan(first, *at - first), layout.separator);
  row->name =
      Rejoin(cells.subspan(end, layout.has_more ? 1 : std::dynamic_extent), layout.separator);
  // Numbers are printed with six digits, but a spreadsheet keeps only two decimals of a percentage.
  row->average_error = row->average * 0.000005;
  row->share_error = 0.00005;
  return row;
}

std::string Letters(std::string_view text) {
  std::string letters;
  for (const unsigned char c : text) {
    if (std::isalpha(c) != 0 || c == '%') letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

// How far apart the two ways to a row's time can be from rounding alone.
MeanNanos Slack(const Row& row, MeanNanos table_time) {
  constexpr double kSixDigits = 0.00001;
  return row.average_error * row.calls +
         table_time * (row.share_error + kSixDigits * row.share.value_or(0));
}

}  // namespace

Result<std::optional<Layout>> ParseHeader(std::string_view line) {
  constexpr std::string_view kFirstColumn = "node type";
  const std::size_t at = line.find(kFirstColumn);
  if (at == std::string_view::npos || !Has(line, "cdf%")) return std::optional<Layout>();
  const std::string_view rest = line.substr(at + kFirstColumn.size());
  const std::string columns = Letters(rest);
  Layout layout{.has_start = columns.starts_with("start")};
  const std::string_view known = layout.has_start ? "startfirstavgms%cdf%memkbtimescalledname"
                                                  : "firstavgms%cdf%memkbtimescalledname";
  layout.has_more = columns.size() > known.size();
  if (!columns.starts_with(known)) {
    return BadInput(
        "its table does not have the columns that benchmark_model writes; give the file as it was "
        "written, with no column moved and no line wrapped");
  }
  const std::size_t separator = rest.find_first_of(",;\t|");
  if (!rest.starts_with(']') && separator != std::string_view::npos) {
    layout.separator = rest[separator];
  }
  const std::string_view prefix = line.substr(0, at);
  layout.prefix_words = Words(prefix.substr(0, prefix.find_last_not_of("[\",;") + 1)).size();
  return std::optional(layout);
}

std::optional<Row> ParseRow(std::string_view line, const Layout& layout) {
  return layout.separator == 0 ? ParseAligned(line, layout) : ParseSeparated(line, layout);
}

bool Agrees(const Row& row, MeanNanos table_time) {
  if (!row.share) return true;
  const MeanNanos time = table_time * *row.share;
  const MeanNanos slack = Slack(row, table_time);
  return time >= row.average * row.calls - slack &&
         time <= row.average * (row.calls + 1) + row.average_error + slack;
}

Node ToNode(const Row& row, std::optional<MeanNanos> table_time) {
  Node node{row.type, row.name, row.calls, row.average * row.calls};
  if (!table_time || !row.share || !Agrees(row, *table_time)) return node;
  const MeanNanos by_share = *table_time * *row.share;
  if (by_share > node.time + Slack(row, *table_time) || row.calls == 0) {
    // The calls were rounded down. A time too short to print does not say by how much.
    node.time = by_share;
    if (row.average.count() > 0) node.calls = std::min(by_share / row.average, row.calls + 1);
  } else if (row.calls > 1 && *table_time * row.share_error < row.average_error * row.calls) {
    // Many calls multiply the rounding of the average, which is often "0.000".
    node.time = by_share;
  }
  return node;
}

}  // namespace opmeter::tflite
