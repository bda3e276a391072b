#include "formats/tensorrt/layer_times.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "formats/tensorrt/names.h"
#include "formats/text.h"

namespace opmeter::tensorrt {
namespace {

using Millis = std::chrono::duration<double, std::milli>;
constexpr std::string_view kSpace = " \t\r\n";

// The count of runs, or one layer. The name lasts until the next record is parsed.
struct Record {
  std::optional<double> count;
  std::optional<std::string_view> name;
  std::optional<double> total_ms;
  std::optional<double> average_ms;
};

std::size_t FindRecord(std::string_view text) {
  for (std::size_t at = text.find('{'); at != kNotFound; at = text.find('{', at + 1)) {
    const std::size_t next = text.find_first_not_of(kSpace, at + 1);
    if (next != kNotFound && text[next] == '"') return at;
  }
  return kNotFound;
}

// Records hold no objects, so a damaged one ends where the next begins.
std::size_t RecordSize(std::string_view text) {
  bool quoted = false;
  for (std::size_t at = 1; at < text.size(); ++at) {
    const char c = text[at];
    if (c == (quoted ? '\n' : '{')) return at;
    if (c == '}' && !quoted) return at + 1;
    if (c == '"') quoted = !quoted;
    if (c == '\\' && quoted) ++at;
  }
  return text.size();
}

std::optional<Record> ParseJson(simdjson::dom::parser& parser, std::string_view text) {
  simdjson::dom::object object;
  if (parser.parse(text.data(), text.size()).get(object) != simdjson::SUCCESS) return std::nullopt;
  const auto number = [&](std::string_view key) {
    double value = 0;
    return object[key].get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
  };
  Record record{number("count"), std::nullopt, number("timeMs"), number("averageMs")};
  if (std::string_view name; object["name"].get(name) == simdjson::SUCCESS) record.name = name;
  return record;
}

// Without the comma after it, the number may be cut short.
std::optional<double> FieldAfter(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == kNotFound) return std::nullopt;
  const char* const end = text.data() + text.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data() + at + key.size(), end, value);
  if (error != std::errc() || stop == end || *stop != ',') return std::nullopt;
  return value;
}

// trtexec escapes nothing in names and can write a percentage of "nan", neither of which is JSON.
Record ParseOwnLine(std::string_view line) {
  constexpr std::string_view kOpening = R"({ "name" : ")";
  if (!line.starts_with(kOpening)) return {};
  line.remove_prefix(kOpening.size());
  const std::size_t end = line.find(R"(", "timeMs" : )");
  if (end == kNotFound) return {};
  return {std::nullopt, line.substr(0, end), FieldAfter(line.substr(end), R"("timeMs" : )"),
          FieldAfter(line.substr(end), R"("averageMs" : )")};
}

// Consumes the record that the text starts with.
Record TakeRecord(simdjson::dom::parser& parser, std::string_view& text) {
  const std::size_t size = RecordSize(text);
  if (const std::optional<Record> record = ParseJson(parser, text.substr(0, size))) {
    text.remove_prefix(size);
    return *record;
  }
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::max(size, line.size()));
  return ParseOwnLine(line);
}

}  // namespace

std::optional<OperatorTime> TimeOfLayer(double total_ms, double per_call,
                                        std::optional<std::uint64_t> runs) {
  const double per_run = runs ? total_ms / static_cast<double>(*runs) : per_call;
  // Newer versions average over a layer's calls, which need not be one a run. Six digits are kept.
  constexpr double kRounding = 1e-3;
  const bool once = std::abs(per_run - per_call) <= kRounding * per_call;
  const double calls = once || per_call <= 0 ? 1 : per_run / per_call;
  const MeanNanos time = Millis(per_run);
  const bool possible =
      per_run >= 0 && per_call >= 0 && time <= kMaxDuration && calls > 0 && calls <= kMaxSpans;
  if (!possible) return std::nullopt;
  return OperatorTime{calls, time, time, std::nullopt};
}

std::optional<std::uint64_t> RunCount(double count) {
  constexpr double kMostRuns = 1e12;
  if (count < 1 || count > kMostRuns) return std::nullopt;
  return static_cast<std::uint64_t>(count);
}

Result<Profile> ReadLayerTimes(std::string_view text) {
  Profile profile;
  Aggregates aggregates;
  simdjson::dom::parser parser;
  std::size_t damaged = 0;
  bool counted = false;
  for (std::size_t at = FindRecord(text); at != kNotFound; at = FindRecord(text)) {
    text.remove_prefix(at);
    const Record record = TakeRecord(parser, text);
    const std::optional<OperatorTime> time =
        record.total_ms && record.average_ms
            ? TimeOfLayer(*record.total_ms, *record.average_ms, aggregates.runs)
            : std::nullopt;
    if (record.name && time) {
      profile.operators.Add(OperatorNamed(*record.name));
      aggregates.times.Add(*time);
    } else if (record.count && !record.name) {
      if (counted) return BadInput("it holds several TensorRT profiles; keep each in its own file");
      counted = true;
      aggregates.runs = RunCount(*record.count);
    } else {
      ++damaged;
    }
    if (profile.operators.size() > kMaxLayers) {
      return TooLarge(fmt::format("it has more layers than the limit of {}", kMaxLayers));
    }
  }
  if (profile.operators.empty()) {
    return BadInput(damaged > 0 ? "none of its TensorRT layers can be read; give the file as "
                                  "`trtexec --exportProfile` wrote it, with no log prefixes"
                                : "it is a TensorRT profile with no layers; run trtexec again with "
                                  "--separateProfileRun, and check that it passes");
  }
  if (damaged > 0) {
    profile.warnings.push_back(
        {"bad_records", fmt::format("records that could not be read were left out: {}", damaged)});
  }
  if (text.find(']') == kNotFound) {
    profile.warnings.push_back({"truncated", "the file is cut short, so layers may be missing"});
  }
  profile.aggregates = std::move(aggregates);
  return profile;
}

}  // namespace opmeter::tensorrt
