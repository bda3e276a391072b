#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// What is told of running apps, in OpenTelemetry's names. All text here is valid UTF-8.
namespace opmeter::metrics {

// The state file holds these numbers, so a new metric goes last.
enum class Metric : std::uint8_t {
  kDuration,
  kFailedRuns,
  kErrors,
  kLoads,
  kLoadTime,
  kSampledRuns,
  kOperatorTime,
  kNamedOperatorTime,
  kModelInfo,
  kLosses,
  kUnclosedExits,
  kRecordings,
  kExportLosses,
  kStartTime,
  kPhaseDuration,
  kTokens,
  kPhaseSampledRuns,
  kPhaseOperatorTime,
};

enum class Kind : std::uint8_t { kCounter, kGauge, kHistogram };

struct Definition {
  Kind kind;
  std::string name;
  std::string unit;
  std::string help;
  std::vector<std::string> labels;
};

const Definition& DefinitionOf(Metric metric);

// By OpenTelemetry's rules, so that a metric has one name whichever way it reaches Prometheus.
std::string PrometheusName(const Definition& metric);
std::string PrometheusLabel(std::string label);

// Where each of a histogram's buckets but the last ends, in seconds.
std::span<const double> Bounds();

struct Point {
  double value = 0;             // Of a histogram, the sum.
  std::vector<double> buckets;  // Each has its own count.
  std::int64_t start_unix_ns = 0;

  void Fields(auto& archive) { archive(value, buckets, start_unix_ns); }
};

// In the order of the definition's. An empty one is left out.
using Labels = std::vector<std::string>;
using Snapshot = std::map<Metric, std::map<Labels, Point>>;

struct Moment {
  Snapshot snapshot;
  std::int64_t unix_ns = 0;

  void Fields(auto& archive) { archive(snapshot, unix_ns); }
};

struct Event {
  enum class Severity : std::uint8_t { kInfo = 9, kError = 17 };  // OpenTelemetry's numbers.
  using Value = std::variant<std::string, std::int64_t, double>;

  std::string name;
  Severity severity{};
  std::string body;
  std::int64_t unix_ns = 0;  // 0 if unknown.
  std::int64_t observed_unix_ns = 0;
  std::vector<std::pair<std::string, Value>> attributes;

  void Fields(auto& archive) {
    archive(name, severity, body, unix_ns, observed_unix_ns, attributes);
  }
};

// At most so many of the bytes, with U+FFFD for those that are not UTF-8.
std::string Clean(std::string_view text, std::size_t most = 256);

std::int64_t UnixNow();

}  // namespace opmeter::metrics
