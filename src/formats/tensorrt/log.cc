#include "formats/tensorrt/log.h"

#include <fmt/format.h>

#include <utility>

#include "formats/tensorrt/layer_times.h"
#include "formats/tensorrt/names.h"
#include "formats/text.h"

namespace opmeter::tensorrt {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;
constexpr std::string_view kHeading = "=== Profile (";
constexpr double kMostMilliseconds = Milliseconds(kMaxDuration).count();

// The name is the first column before TensorRT 8.6, and the median came in 8.4.
struct Columns {
  bool name_is_first = false;
  std::size_t figures = 0;
};

bool HasTitles(std::string_view text) {
  return Has(text, "Avg. Time (ms)") || (Has(text, "Time(ms)") && Has(text, "Avg.(ms)"));
}

// Nothing unless the whole word is a number.
std::optional<double> FigureIn(std::string_view word) {
  return word.find_first_not_of("0123456789.") == kNotFound ? NumberAfter(word, "", 1e15)
                                                            : std::nullopt;
}

LatencyFigures ComputeTimeIn(std::string_view line) {
  const auto figure = [&](std::string_view label) -> std::optional<Nanos> {
    const std::optional<double> time = NumberAfter(line, label, kMostMilliseconds);
    if (!time) return std::nullopt;
    return std::chrono::round<Nanos>(Milliseconds(*time));
  };
  return {.mean = figure("mean ="),
          .median = figure("median ="),
          .p90 = figure("percentile(90%) ="),
          .p99 = figure("percentile(99%) ="),
          .max = figure("max =")};
}

class TableReader {
 public:
  Status Add(std::string_view line) {
    if (Has(line, "&&&& ")) {
      EndTable();
      aggregates_ = {};
    } else if (Has(line, kHeading)) {
      EndTable();
      aggregates_.runs = RunCount(NumberAfter(line, kHeading, 1e15).value_or(0));
    } else if (HasTitles(line)) {
      EndTable();
      columns_ = {line.find("Layer") < line.find("Time"), Has(line, "Median") ? 4U : 3U};
    } else if (Has(line, "GPU Compute Time: min")) {
      EndTable();
      aggregates_.latency = ComputeTimeIn(line);
    } else if (columns_ && !Has(line, "[TRT]")) {
      AddRow(Trim(Has(line, "[I]") ? After(line, "[I]") : line), *columns_);
    }
    if (profile_.operators.size() <= kMaxLayers) return {};
    return TooLarge(fmt::format("it has more layers than the limit of {}", kMaxLayers));
  }

  std::vector<Profile> Finish() && {
    EndTable();
    return std::move(done_);
  }

 private:
  void AddRow(std::string_view row, Columns columns) {
    const std::vector<std::string_view> words = Words(row);
    if (words.empty()) return;
    ++unread_;
    if (words.size() <= columns.figures) return;
    const std::size_t first = columns.name_is_first ? words.size() - columns.figures : 0;
    const std::optional<double> total = FigureIn(words[first]);
    const std::optional<double> mean = FigureIn(words[first + 1]);
    if (!total || !mean) return;
    // The mean has four decimals and the total two, so a small total says little of the calls.
    constexpr double kRounding = 0.006;
    const auto runs = static_cast<double>(aggregates_.runs.value_or(1));
    const bool is_once = std::abs(*total - runs * *mean) <= kRounding * (1 + runs / 100);
    const std::optional<OperatorTime> time =
        TimeOfLayer(*total, *mean, is_once ? std::nullopt : aggregates_.runs);
    if (!time) return;
    --unread_;
    const std::string_view name =
        Trim(columns.name_is_first ? row.substr(0, words[first].begin() - row.begin())
                                   : DropWords(row, columns.figures));
    if (name == "Total") return EndTable(true);
    profile_.operators.Add(OperatorNamed(name));
    aggregates_.times.Add(*time);
  }

  void EndTable(bool is_whole = false) {
    if (!std::exchange(columns_, std::nullopt)) return;
    Profile profile = std::exchange(profile_, {});
    profile.aggregates = std::exchange(aggregates_, {});
    if (const std::size_t unread = std::exchange(unread_, 0); unread > 0) {
      profile.warnings.push_back(
          {"bad_records", fmt::format("lines that could not be read were left out: {}", unread)});
    }
    if (!is_whole)
      profile.warnings.push_back(
          {"truncated", "a table has no Total row, so layers may be missing"});
    if (!profile.operators.empty()) done_.push_back(std::move(profile));
  }

  std::vector<Profile> done_;
  Profile profile_;
  Aggregates aggregates_;
  std::optional<Columns> columns_;  // While rows are being read.
  std::size_t unread_ = 0;
};

}  // namespace

bool HasProfileTable(std::string_view text) { return Has(text, kHeading) || HasTitles(text); }

Result<std::vector<Profile>> ReadLog(std::string_view text) {
  TableReader reader;
  while (!text.empty()) OPMETER_TRY(reader.Add(Uncoloured(TakeLine(text))));
  std::vector<Profile> profiles = std::move(reader).Finish();
  if (!profiles.empty()) return profiles;
  return BadInput(
      "it is a trtexec log with no layer times that can be read; run trtexec with "
      "--separateProfileRun and --exportProfile=FILE.json, and show that file");
}

}  // namespace opmeter::tensorrt
