#include "monitor/metrics/metrics.h"

#include <algorithm>
#include <chrono>

#include "app/wire/recording.h"
#include "base/clock.h"
#include "core/io/utf8.h"

namespace opmeter::metrics {

const Definition& DefinitionOf(Metric metric) {
  using enum Metric;
  using enum Kind;
  const auto model = [](Labels more) {
    more.insert(more.begin(), {"model", "model.hash"});
    return more;
  };
  static const std::map<Metric, Definition> kAll = {
      {kDuration,
       {kHistogram, "opmeter.inference.duration", "s", "How long each run of a model took.",
        model({"error.type"})}},
      {kFailedRuns, {kCounter, "opmeter.failed.runs", "{run}", "Runs that failed.", model({})}},
      {kErrors,
       {kCounter, "opmeter.errors", "{error}",
        "Errors in runs, in loads and in the app's own code.", model({"error.type"})}},
      {kLoads, {kCounter, "opmeter.model.loads", "{load}", "Loads that were timed.", model({})}},
      {kLoadTime,
       {kCounter, "opmeter.model.load.time", "s", "How long those loads took.", model({})}},
      {kSampledRuns,
       {kCounter, "opmeter.sampled.runs", "{run}", "Runs that the operators' times are of.",
        model({})}},
      {kOperatorTime,
       {kCounter, "opmeter.operator.time", "s",
        "Operators' own time, without the profiler's cost, in as many runs as were sampled; by "
        "type.",
        model({"operator.type", "backend"})}},
      {kNamedOperatorTime,
       {kCounter, "opmeter.named.operator.time", "s",
        "Operators' own time, without the profiler's cost, in as many runs as were sampled; by "
        "name.",
        model({"operator.name", "operator.type", "backend"})}},
      {kPhaseDuration,
       {kHistogram, "opmeter.generation.duration", "s",
        "How long each prefill of a decoder took, and each step of its decode.", model({"phase"})}},
      {kTokens,
       {kCounter, "opmeter.generation.tokens", "{token}", "Tokens that those runs took in.",
        model({"phase"})}},
      {kPhaseSampledRuns,
       {kCounter, "opmeter.generation.sampled.runs", "{run}",
        "Runs that a phase's operators' times are of.", model({"phase"})}},
      {kPhaseOperatorTime,
       {kCounter, "opmeter.generation.operator.time", "s",
        "Operators' own time, without the profiler's cost, in as many runs of a phase as were "
        "sampled; by type.",
        model({"phase", "operator.type", "backend"})}},
      {kModelInfo,
       {kGauge, "opmeter.model.info", "", "1 for each way in which a model has been set up.",
        model({"runtime", "runtime.version", "providers", "threads"})}},
      {kLosses,
       {kCounter,
        "opmeter.recorder.losses",
        "{item}",
        "What the recorders could not keep.",
        {"kind"}}},
      {kUnclosedExits,
       {kCounter,
        "opmeter.unclosed.exits",
        "{process}",
        "Processes that ended without closing their recordings, as by a crash or a kill.",
        {"state"}}},
      {kStartTime, {kGauge, "opmeter.start.time", "s", "When the counting began, in Unix time."}},
      {kRecordings, {kGauge, "opmeter.recordings", "{file}", "Files that are watched.", {"state"}}},
      {kExportLosses,
       {kCounter,
        "opmeter.export.losses",
        "{item}",
        "Data points and log records that OTLP did not deliver.",
        {"signal"}}}};
  return kAll.at(metric);
}

std::string PrometheusLabel(std::string label) {
  std::ranges::replace(label, '.', '_');
  return label;
}

std::string PrometheusName(const Definition& metric) {
  return PrometheusLabel(metric.name) + (metric.unit == "s" ? "_seconds" : "") +
         (metric.kind == Kind::kCounter ? "_total" : "");
}

std::span<const double> Bounds() {
  static const std::vector<double> kBounds = [] {
    constexpr wire::Word kLeast = 1000;
    std::vector<double> bounds;
    for (std::size_t i = 0; i < wire::kBuckets; i += wire::kBucketsInWide) {
      if (wire::StartOfBucket(i) >= kLeast)
        bounds.push_back(static_cast<double>(wire::StartOfBucket(i)) / 1e9);
    }
    return bounds;
  }();
  return kBounds;
}

std::string Clean(std::string_view text, std::size_t most) {
  return ValidUtf8(text.substr(0, most));
}

std::int64_t UnixNow() {
  return Nanos(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace opmeter::metrics
