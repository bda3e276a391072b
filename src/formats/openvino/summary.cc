#include "formats/openvino/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "formats/openvino/cells.h"
#include "formats/openvino/reader.h"

namespace opmeter::openvino {
namespace {

// The spellings of one key: the Python tool's, then the C++ tool's in CSV and in JSON.
using Keys = std::initializer_list<std::string_view>;

std::string_view Find(const Facts& facts, Keys keys) {
  for (const std::string_view key : keys) {
    if (const auto found = facts.find(key); found != facts.end()) return found->second;
  }
  return "";
}

std::optional<Nanos> Time(const Facts& facts, Keys keys) {
  const std::chrono::duration<double, std::milli> time(ParseNumber(Find(facts, keys)).value_or(0));
  // "0.00" is a time too short for the report's two decimals.
  if (time.count() == 0 || time > kMaxDuration) return std::nullopt;
  return std::chrono::round<Nanos>(time);
}

// The C++ tool's JSON calls whichever percentile was asked for "latency_median".
std::optional<Nanos> Percentile(const Facts& results, int percent) {
  if (ParseNumber(Find(results, {"percentile_boundary"})).value_or(50) == percent &&
      results.contains("latency_median")) {
    return Time(results, {"latency_median"});
  }
  if (percent == 50) return Time(results, {"latency (ms)", "median latency (ms)"});
  return Time(results, {fmt::format("latency ({} percentile) (ms)", percent)});
}

std::optional<std::uint64_t> RunCount(const Facts& results) {
  constexpr std::size_t kMostDigits = 12;
  // "16,506" from a spreadsheet must not pass for sixteen and a half.
  const std::string_view count = Find(results, {"total number of iterations", "iterations_num"});
  if (count.size() > kMostDigits || count.find_first_not_of("0123456789") != std::string::npos) {
    return std::nullopt;
  }
  const double runs = ParseNumber(count).value_or(0);
  return runs > 0 ? std::optional(static_cast<std::uint64_t>(runs)) : std::nullopt;
}

void AddSettings(const Facts& setup, Source& source) {
  const auto add = [&](const char* name, Keys keys) {
    const std::string_view value = Find(setup, keys);
    if (!value.empty()) source.settings.push_back({name, std::string(value)});
  };
  add("backend", {"target device", "target_device"});
  add("batch", {"batch size", "batch_size"});
  add("requests", {"number of parallel infer requests", "nireq"});
  source.model = Find(setup, {"-m", "--path_to_model", "m"});
}

// Empty for AUTO, MULTI and HETERO, where the report does not say what ran a layer.
std::string DeviceOf(const Source& source) {
  const auto device = std::ranges::find(source.settings, "backend", &Setting::name);
  if (device == source.settings.end()) return "";
  const std::string& name = device->value;
  const bool chooses =
      name == "AUTO" || name == "MULTI" || name == "HETERO" || name.find(':') != std::string::npos;
  return chooses ? "" : name;
}

bool InOneFolder(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code absent;
  return a == "-" || b == "-" ||
         std::filesystem::equivalent(a.parent_path() / ".", b.parent_path() / ".", absent);
}

}  // namespace

Result<Profile> SummaryOf(const Facts& setup, const Facts& results) {
  Aggregates figures;
  figures.runs = RunCount(results);
  figures.latency = {.first = Time(results, {"first inference time (ms)", "first_inference_time"}),
                     .mean = Time(results, {"avg latency", "average latency (ms)", "latency_avg"}),
                     .median = Percentile(results, 50),
                     .p90 = Percentile(results, 90),
                     .p99 = Percentile(results, 99),
                     .max = Time(results, {"max latency", "max latency (ms)", "latency_max"})};
  if (!figures.runs && !figures.latency.mean && !figures.latency.median) {
    return BadInput(
        "it is a benchmark_app summary with no results that can be read; the benchmark failed, or "
        "the file is cut short, or its rows no longer start with their keys");
  }
  Profile summary;
  summary.part = Part::kCompanion;
  summary.aggregates = std::move(figures);
  AddSettings(setup, summary.source);
  return summary;
}

// Nothing in the two files ties them together, but benchmark_app writes them to one folder.
bool Join(Profile& profile, const Profile& companion) {
  if (!profile.aggregates || !companion.aggregates) return false;
  constexpr std::string_view kApart = "summary_apart";
  if (InOneFolder(profile.source.file, companion.source.file)) {
    std::erase_if(profile.warnings, [&](const Warning& old) { return old.code == kApart; });
  } else if (profile.aggregates->runs) {
    profile.warnings.push_back(
        {"summary_unused", companion.source.file + " has no counter report, and was left out"});
    return true;
  } else {
    profile.warnings.push_back(
        {std::string(kApart),
         "the latency is from " + companion.source.file +
             ", which is in another folder and may belong to a different benchmark"});
  }
  profile.aggregates->runs = companion.aggregates->runs;
  profile.aggregates->latency = companion.aggregates->latency;
  profile.source.model = companion.source.model;
  profile.source.settings = companion.source.settings;
  const std::string device = DeviceOf(companion.source);
  for (Operator& op : profile.operators) op.backend = device;
  return true;
}

}  // namespace opmeter::openvino
