#include "formats/openvino/cells.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "formats/text.h"

namespace opmeter::openvino {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// Consumes a quoted string, in which a quote is written twice. (Boost.Tokenizer drops those, and
// takes a quote inside an unquoted name for the start of a string.)
std::string TakeQuoted(std::string_view& line) {
  std::string cell;
  while (line.starts_with('"')) {
    const std::size_t end = std::min(line.find('"', 1), line.size());
    cell += line.substr(1, end - 1);
    line.remove_prefix(std::min(end + 1, line.size()));
    if (line.starts_with('"')) cell += '"';
  }
  return cell;
}

}  // namespace

char SeparatorOf(std::string_view line) {
  return std::ranges::max({';', ',', '\t', '|'}, {},
                          [&](char separator) { return std::ranges::count(line, separator); });
}

std::vector<std::string> SplitCells(std::string_view line, char separator) {
  constexpr std::size_t kMostCells = 1024;
  std::vector<std::string> cells;
  // A Markdown table's rows open with a bar.
  if (separator == '|' && line.starts_with('|')) line.remove_prefix(1);
  while (!line.empty() && cells.size() < kMostCells) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    std::string cell = TakeQuoted(line);
    const std::size_t end = line.find(separator);
    cell += line.substr(0, end);
    cells.emplace_back(Trim(cell));
    line.remove_prefix(end == kNone ? line.size() : end + 1);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> ParseNumber(std::string_view text) {
  std::string digits(text);
  std::ranges::replace(digits, ',', '.');
  const char* const end = digits.data() + digits.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value) || value < 0) {
    return std::nullopt;
  }
  return value;
}

}  // namespace opmeter::openvino
