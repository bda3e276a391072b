#include "formats/tensorflow/summary_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "core/profile/profile.h"
#include "formats/text.h"

namespace opmeter::tensorflow {
namespace {

// Tabs become spaces in a terminal, and a spreadsheet or Markdown adds the others.
constexpr std::string_view kSeparators = " \t\r,;\"|";
constexpr double kMostMicros = std::chrono::duration<double, std::micro>(kMaxDuration).count();

bool IsNodeHeader(std::string_view line) {
  return Has(line, "cdf%") && Has(line, "node type") && Has(line, "mem KB");
}

std::optional<double> Number(std::string_view word, double most) {
  double number = 0;
  const char* const end = std::to_address(word.end());
  const auto [stop, error] = std::from_chars(std::to_address(word.begin()), end, number);
  if (error != std::errc() || stop != end || !(number >= 0 && number <= most)) return std::nullopt;
  return number;
}

// The CSV form drops trailing zeros, and a spreadsheet keeps two places.
double ShareRounding(std::string_view percentage) {
  const std::size_t point = percentage.find('.');
  const std::size_t places = point == kNotFound ? 0 : percentage.size() - point - 1;
  return 0.005 / std::pow(10, std::clamp<std::size_t>(places, 2, 6));
}

struct Columns {
  bool start = false;
  bool calls = false;
  bool is_csv = false;
};

// A row is read outwards from its two percentages, at `share`, so a log's prefix does not matter.
std::optional<PrintedNode> ParseRow(const std::vector<std::string_view>& words, std::size_t share,
                                    Columns columns) {
  const std::size_t before = columns.start ? 4 : 3;
  const std::size_t name = share + (columns.calls ? 4 : 3);
  if (share < before || name >= words.size()) return std::nullopt;
  const std::string_view digits = words[share].substr(0, words[share].size() - 1);
  const std::optional<double> percentage = Number(digits, 100);
  const std::optional<double> millis = Number(words[share - 1], kMostMicros / 1000);
  const std::optional<double> calls =
      columns.calls ? Number(words[name - 1], kMaxSpans) : std::nullopt;
  if (!percentage || !millis || columns.calls != calls.has_value() ||
      !Number(words[share - 2], kMostMicros / 1000)) {
    return std::nullopt;
  }
  std::string_view rest(words[name].begin(), words.back().end());
  // The CSV form writes no comma in a name, so what follows one is a column that someone added.
  if (columns.is_csv) rest = rest.substr(0, rest.find_first_of(",;\""));
  return PrintedNode{std::string(rest),
                     std::string(words[share - before]),
                     std::chrono::duration<double, std::milli>(*millis),
                     *percentage / 100,
                     ShareRounding(digits),
                     calls};
}

class SummaryParser {
 public:
  // `is_whole` is false for a last line with no end.
  void Add(std::string_view line, bool is_whole) {
    if (IsNodeHeader(line)) {
      if (ended_) Flush();
      columns_ = {Has(line, "[start]") || Has(line, "start,"), Has(line, "times called"),
                  !Has(line, "[cdf%]")};
    } else if (Has(line, "=====") || Has(line, "cdf %")) {
      columns_.reset();
      if (Has(line, "= Run Order =")) Flush();
      ended_ = ended_ || Has(line, "cdf %");
    } else if (Has(line, "Number of nodes executed: ")) {
      summary_.node_count = NumberAfter(line, "executed: ", kMaxSpans);
    } else if (Has(line, "Timings (microseconds): ")) {
      AddTimings(line, is_whole);
    } else if (columns_) {
      AddRow(Words(line, kSeparators), *columns_, is_whole);
    }
  }

  std::vector<PrintedSummary> Finish() && {
    Flush();
    return std::move(summaries_);
  }

 private:
  void AddTimings(std::string_view line, bool is_whole) {
    columns_.reset();
    ended_ = true;
    // A cut could have shortened a number.
    if (!is_whole && !Has(line, "std=") && !Has(line, "(all same)")) return;
    summary_.runs = NumberAfter(line, "count=", kMaxSpans);
    const std::optional<double> micros =
        NumberAfter(line, Has(line, "first=") || Has(line, "min=") ? "avg=" : "curr=", kMostMicros);
    if (micros) summary_.total = std::chrono::duration<double, std::micro>(*micros);
  }

  void AddRow(const std::vector<std::string_view>& words, Columns columns, bool is_whole) {
    const auto share = std::ranges::adjacent_find(words, [](auto first, auto second) {
      return first.ends_with('%') && second.ends_with('%');
    });
    if (share == words.end()) return;
    std::optional<PrintedNode> node = ParseRow(words, share - words.begin(), columns);
    if (!node) {
      ++summary_.damaged;
      return;
    }
    // A name that a cut has shortened would count its node a second time.
    const auto known = names_.lower_bound(node->name);
    if (!is_whole && known != names_.end() && known->starts_with(node->name)) return;
    if (names_.insert(node->name).second) summary_.nodes.push_back(*std::move(node));
  }

  void Flush() {
    if (!summary_.nodes.empty()) summaries_.push_back(std::move(summary_));
    summary_ = {};
    names_.clear();
    ended_ = false;
  }

  std::vector<PrintedSummary> summaries_;
  PrintedSummary summary_;
  std::set<std::string> names_;
  std::optional<Columns> columns_;  // Inside a table of nodes.
  bool ended_ = false;              // Past a summary's last such table.
};

}  // namespace

bool HasNodeTable(std::string_view text) {
  if (!Has(text, "cdf%")) return false;
  while (!text.empty()) {
    if (IsNodeHeader(TakeLine(text))) return true;
  }
  return false;
}

std::vector<PrintedSummary> ParseSummaries(std::string_view text) {
  const bool ends_whole = text.ends_with('\n') || text.ends_with('\r');
  SummaryParser parser;
  while (!text.empty()) {
    const std::string line = Uncoloured(TakeLine(text));
    parser.Add(line, ends_whole || !text.empty());
  }
  return std::move(parser).Finish();
}

}  // namespace opmeter::tensorflow
