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
      {kFailedRuns,
       {kCounter, "opmeter.failed.runs", "{run}", "Number of model runs that failed.", model({})}},
      {kErrors,
       {kCounter, "opmeter.errors", "{error}",
        "Number of errors in model runs, in model loads and in the app's own code.",
        model({"error.type"})}},
      {kLoads,
       {kCounter, "opmeter.model.loads", "{load}", "Number of model loads that were timed.",
        model({})}},
      {kLoadTime,
       {kCounter, "opmeter.model.load.time", "s",
        "Total duration of the model loads that were timed.", model({})}},
      {kSampledRuns,
       {kCounter, "opmeter.sampled.runs", "{run}",
        "Number of runs sampled for operator times. Divide operator time by this count to get the "
        "time per run.",
        model({})}},
      {kOperatorTime,
       {kCounter, "opmeter.operator.time", "s",
        "Self time of operators by type, excluding profiler overhead: the mean per run multiplied "
        "by the number of sampled runs.",
        model({"operator.type", "backend"})}},
      {kNamedOperatorTime,
       {kCounter, "opmeter.named.operator.time", "s",
        "Self time of operators by name, excluding profiler overhead: the mean per run multiplied "
        "by the number of sampled runs.",
        model({"operator.name", "operator.type", "backend"})}},
      {kPhaseDuration,
       {kHistogram, "opmeter.generation.duration", "s",
        "Duration of each prefill and each decode step of a decoder.", model({"phase"})}},
      {kTokens,
       {kCounter, "opmeter.generation.tokens", "{token}",
        "Number of input tokens that a decoder's prefills and decode steps processed.",
        model({"phase"})}},
      {kPhaseSampledRuns,
       {kCounter, "opmeter.generation.sampled.runs", "{run}",
        "Number of runs of each phase (prefill or decode) sampled for operator times.",
        model({"phase"})}},
      {kPhaseOperatorTime,
       {kCounter, "opmeter.generation.operator.time", "s",
        "Self time of operators by phase and type, excluding profiler overhead: the mean per run "
        "multiplied by the number of sampled runs of the phase.",
        model({"phase", "operator.type", "backend"})}},
      {kModelInfo,
       {kGauge, "opmeter.model.info", "",
        "Always 1, with a series for each runtime, version, provider list and thread count that a "
        "model has been loaded with.",
        model({"runtime", "runtime.version", "providers", "threads"})}},
      {kLosses,
       {kCounter,
        "opmeter.recorder.losses",
        "{item}",
        "Number of events, event names, run samples and log records that were lost in recording, "
        "by kind.",
        {"kind"}}},
      {kUnclosedExits,
       {kCounter,
        "opmeter.unclosed.exits",
        "{process}",
        "Number of processes that ended without closing their recordings, for example because they "
        "crashed or were killed.",
        {"state"}}},
      {kStartTime,
       {kGauge, "opmeter.start.time", "s", "Unix time at which these counters started."}},
      {kRecordings,
       {kGauge,
        "opmeter.recordings",
        "{file}",
        "Number of recording files being watched, by state.",
        {"state"}}},
      {kExportLosses,
       {kCounter,
        "opmeter.export.losses",
        "{item}",
        "Number of data points and log records that could not be delivered over OTLP.",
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
