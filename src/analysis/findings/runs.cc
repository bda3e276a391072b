// Findings about runs that were slower than comparable runs.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/findings/survey.h"
#include "analysis/operator_times.h"
#include "core/profile/recorded.h"
#include "core/profile/statistics.h"

namespace opmeter::findings {
namespace {

using namespace std::chrono_literals;

// Fewer later runs than this give no median to go by.
constexpr std::size_t kFewestLater = 3;

// The first run with some shapes, and the median of the later ones.
struct Debut {
  Nanos first{};
  Nanos later{};

  double ratio() const { return MeanNanos(first) / std::max(later, 1ns); }
};

// If the first run may have been profiled, it must also be slow beside a later profiled run.
void JudgeFirstRun(Survey& survey, const Debut& debut, Nanos profiled = 0ns) {
  constexpr double kSlow = 3;
  const Debut least{debut.first, std::max(debut.later, profiled)};
  if (least.ratio() < kSlow || least.first - least.later < 2ms) return;
  survey.found.push_back({"slow_first_run",
                          fmt::format("The first run took {:.{}f} times as long as later ones",
                                      debut.ratio(), debut.ratio() < 10 ? 1 : 0),
                          "Warm the model up: run it once on dummy input after loading, before the "
                          "first real request."});
}

// One slow run may be chance, so most of the new shapes must agree.
void JudgeNewShapes(Survey& survey, const std::vector<Debut>& debuts, std::uint64_t runs) {
  constexpr double kSpike = 1.5;
  std::vector<double> ratios;
  MeanNanos excess{};
  for (const Debut& debut : debuts) {
    if (debut.ratio() < kSpike || debut.first - debut.later < 500us) continue;
    ratios.push_back(debut.ratio());
    excess += debut.first - debut.later;
  }
  if (ratios.size() < 2 || 2 * ratios.size() <= debuts.size()) return;
  const Nanos mean = std::max(survey.summary.latency.mean.value_or(0ns), 1ns);
  survey.Add({"shape_spikes",
              fmt::format("On {} of {} new input shapes, the first run took up to {:.1f} times as "
                          "long as later ones",
                          ratios.size(), debuts.size(), std::ranges::max(ratios)),
              "Pad inputs to a few sizes, and run each size once when you load the model."},
             excess / static_cast<double>(std::max<std::uint64_t>(runs, 1)) / mean);
}

// `latencies` are of runs that did the same work.
void JudgeSpread(Survey& survey, std::vector<Nanos> latencies) {
  constexpr std::size_t kFewest = 20;
  constexpr double kWide = 1.5;
  if (latencies.size() < kFewest || survey.is_disturbed) return;
  std::ranges::sort(latencies);
  const Nanos median = std::max(Quantile(latencies, 0.5), 1ns);
  const Nanos slow = Quantile(latencies, 0.9);
  // The clock's steps alone spread short runs.
  if (slow < kWide * median || slow - median < 20us) return;
  survey.is_disturbed = true;
  survey.Add({"noisy_machine",
              fmt::format("Of {} runs that did the same work, one in ten took over {:.1f} times "
                          "the median",
                          latencies.size(), MeanNanos(slow) / median),
              "Look for other programs, other callers, heat or power saving, and measure again."},
             1 - median / Mean(latencies));
}

void LookAtTimeline(Survey& survey) {
  const Profile& profile = survey.profile;
  const Table<RunId, std::uint64_t> shapes = ShapeSets(profile);
  const Table<RunId, std::uint8_t> used = Membership(profile, survey.summary.used_runs);
  Table<RunId, std::size_t> calls(profile.runs.size());
  for (const Span& span : profile.spans) ++calls[span.run];
  std::map<std::uint64_t, std::vector<Nanos>> by_shapes;
  std::map<std::pair<std::uint64_t, std::size_t>, std::vector<Nanos>> by_work;
  for (const RunId id : profile.runs.ids()) {
    const Run& run = profile.runs[id];
    if (run.failed || !run.duration) continue;
    const bool is_debut = !by_shapes.contains(shapes[id]);
    by_shapes[shapes[id]].push_back(*run.duration);
    if (used[id] != 0 && !is_debut) by_work[{shapes[id], calls[id]}].push_back(*run.duration);
  }
  std::vector<Debut> debuts;
  for (const auto& [set, latencies] : by_shapes) {
    if (latencies.size() <= kFewestLater) continue;
    const Debut debut{latencies[0], Median(std::span(latencies).subspan(1))};
    if (set == shapes.front()) {
      JudgeFirstRun(survey, debut);
    } else if (!profile.shapes.empty()) {
      debuts.push_back(debut);
    }
  }
  JudgeNewShapes(survey, debuts, survey.summary.used_runs.size());
  // Without shapes, runs that look alike may have had inputs of different sizes.
  if (by_work.empty() || profile.shapes.empty()) return;
  JudgeSpread(survey, std::ranges::max_element(by_work, {}, [](const auto& runs) {
                        return runs.second.size();
                      })->second);
}

void LookAtRecording(Survey& survey, const Recorded& recorded) {
  std::vector<Debut> debuts;
  // The first run's shape is not kept, so the slowest that it may have had stands for it.
  Nanos slowest = 0ns;
  bool knows_all = !recorded.shapes.empty();
  for (const RecordedShape& shape : recorded.shapes) {
    const RecordedRuns& runs = shape.runs;
    const LatencyFigures& latency = runs.latency;
    // Only the shape of a session's first run can be without a first of its own, and not sampled.
    if (!latency.median || runs.timed.count <= kFewestLater) {
      knows_all &= latency.first.has_value();
      continue;
    }
    if (!latency.first) slowest = std::max(slowest, *latency.median);
    if (latency.first && !shape.is_class && shape.name != kOtherShapes)
      debuts.push_back({*latency.first, *latency.median});
  }
  JudgeNewShapes(survey, debuts, recorded.runs.total());
  if (!recorded.runs.latency.first || !knows_all || slowest == 0ns) return;
  constexpr int kMostProfilerCost = 3;
  const Debut debut{*recorded.runs.latency.first, slowest};
  JudgeFirstRun(survey, debut,
                recorded.operators_are_cold ? kMostProfilerCost * slowest
                                            : recorded.operator_run.value_or(0ns));
}

}  // namespace

void LookAtRuns(Survey& survey) {
  const Summary& summary = survey.summary;
  const LatencyFigures& latency = summary.latency;
  if (summary.recorded) return LookAtRecording(survey, *summary.recorded);
  if (summary.kind == ProfileKind::kTrace) return LookAtTimeline(survey);
  // The runs of a mix did different work.
  if (survey.profile.measurement && survey.profile.measurement->is_mix()) return;
  const std::optional<Nanos> usual = latency.median ? latency.median : latency.mean;
  if (latency.first && usual && summary.runs.used >= kFewestLater)
    JudgeFirstRun(survey, {*latency.first, *usual});
  if (survey.profile.measurement) JudgeSpread(survey, survey.profile.measurement->latencies);
}

}  // namespace opmeter::findings
