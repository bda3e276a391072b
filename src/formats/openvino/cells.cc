#include "formats/openvino/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "formats/text.h"

namespace opmeter::openvino {
namespace {

// Just past the quote that closes the one at `start`, or kNone.
std::size_t QuotedEnd(std::string_view text, std::size_t start) {
  std::size_t quote = text.find('"', start + 1);
  while (quote != kNotFound && text.substr(quote, 2) == "\"\"") quote = text.find('"', quote + 2);
  return quote == kNotFound ? kNotFound : quote + 1;
}

// Consumes a quoted string, in which a quote is written twice. (Boost.Tokenizer drops those, and
// takes a quote inside an unquoted name for the start of a string.)
std::string TakeQuoted(std::string_view& line) {
  const std::size_t end = line.starts_with('"') ? QuotedEnd(line, 0) : kNotFound;
  if (end == kNotFound) return "";
  std::string cell;
  for (std::size_t at = 1; at + 1 < end; at += line[at] == '"' ? 2 : 1) cell += line[at];
  line.remove_prefix(end);
  return cell;
}

}  // namespace

std::string_view TakeRow(std::string_view& text, char separator) {
  const std::string ends = {separator, '\r', '\n'};
  std::size_t at = 0;
  for (;; ++at) {
    at = std::min(text.find_first_not_of(' ', at), text.size());
    if (text.substr(at).starts_with('"')) {
      // benchmark_app quotes nothing, so a quote that closes no cell is part of a name.
      const std::size_t end = QuotedEnd(text, at);
      if (end != kNotFound && (end == text.size() || Has(ends, text.substr(end, 1)))) at = end;
    }
    at = std::min(text.find_first_of(ends, at), text.size());
    if (at == text.size() || text[at] != separator) break;
  }
  const std::string_view row = text.substr(0, at);
  text.remove_prefix(std::min(at + 1, text.size()));
  return row;
}

bool HasTitles(std::string_view line) {
  // JSON can have the same words among its keys.
  if (Has(line, "{")) return false;
  const std::string key = TitleKey(line);
  const auto found = std::ranges::count_if(std::array{"layername", "execstatus", "realtime"},
                                           [&](const char* title) { return Has(key, title); });
  return found >= 2;
}

std::string TitleKey(std::string_view title) {
  std::string key = Lower(title);
  std::erase_if(key, [](char c) { return c == ' ' || c == '_'; });
  return key;
}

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
    line.remove_prefix(end == kNotFound ? line.size() : end + 1);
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
