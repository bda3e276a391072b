#include "analysis/summary_warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/disturbance.h"
#include "core/profile/words.h"

namespace opmeter {
namespace {

// An operator's time is imprecise if the overhead removed from it was larger than the time itself.
void WarnOfShortOperators(const ProfilerCost& profiler, Summary& summary) {
  MeanNanos brief{};
  Nanos all{};
  for (const OperatorSummary& op : summary.operators) {
    if (op.self < op.calls * profiler.removed_per_call) brief += op.self;
    all += op.self;
  }
  const double share = brief / std::max(all, Nanos(1));
  if (share < 0.5) return;
  summary.warnings.push_back(
      {"short_operators",
       fmt::format(
           "{:.0f}% of operator time is in operators that take less than the profiler's overhead "
           "of {:.1f} µs per call; their total is reliable, but their ranking is not",
           100 * share,
           std::chrono::duration<double, std::micro>(profiler.removed_per_call).count())});
}

void WarnOfRounding(MeanNanos lost, Summary& summary) {
  constexpr double kNoticeable = 0.05;
  const double share =
      std::min(summary.ShareOf(std::chrono::round<Nanos>(lost), Clock::kHost), 1.0);
  if (share < kNoticeable) return;
  summary.warnings.push_back(
      {"short_operators",
       fmt::format("XNNPACK rounds each call down to whole microseconds, so about {:.0f}% of the "
                   "run is missing from its operators, and the shortest read as 0",
                   100 * share)});
}

void WarnOfQueues(Summary& summary) {
  std::set<std::string_view> backends;
  for (const OperatorSummary& op : summary.operators) {
    if (op.queues_only) backends.insert(op.backend);
  }
  if (backends.empty()) return;
  summary.warnings.push_back(
      {"async_backend",
       fmt::format("host times on {} are only the time to queue the work; {}",
                   fmt::join(backends, " and "),
                   summary.clock == Clock::kDevice ? "shares are of the device's own time"
                   : summary.device
                       ? "the device's own time is reported separately"
                       : "the wait for the device is unattributed, or falls on the next copy")});
}

void WarnOfDisturbance(const Profile& profile, Summary& summary) {
  if (DisturbanceOf(profile) <= kMostDisturbance) return;
  summary.warnings.push_back(
      {"disturbed_profile",
       "other work stalled most of the profiled runs, so each operator's "
       "time comes from its median, the stalls may be unattributed, and no findings "
       "are drawn from operator times; measure on an idle machine"});
}

bool GaveNothing(const Operands& call) {
  return !call.outputs.empty() && std::ranges::all_of(call.outputs, [](const Operand& output) {
    return std::ranges::count(output.shape, 0) > 0;
  });
}

// A detector's head has no work to do if no box is found, and is then timed at next to nothing.
void WarnOfEmptyTensors(const Profile& profile, Summary& summary) {
  std::vector<const OperatorSummary*> idle;
  for (const OperatorSummary& op : summary.operators) {
    const std::vector<Operands>& calls = profile.operators[op.id].operands;
    if (IsIn(" attention convolution matmul normalisation pooling recurrent resize softmax ",
             op.family) &&
        !calls.empty() && std::ranges::all_of(calls, GaveNothing))
      idle.push_back(&op);
  }
  if (idle.empty()) return;
  summary.warnings.push_back(
      {"empty_tensors",
       fmt::format("{} {}{} ran on empty tensors, so real inputs may take much longer{}",
                   idle[0]->type, idle[0]->label,
                   idle.size() == 1 ? "" : fmt::format(" and {} more", idle.size() - 1),
                   profile.is_measurement() ? "; give real inputs with --input or --inputs" : "")});
}

}  // namespace

void WarnOfMixedShapes(const Profile& profile, const std::vector<RunId>& runs, Summary& summary) {
  const std::size_t sets = profile.shapes.empty() ? 0 : CountShapeSets(profile, runs);
  if (sets < 2) return;
  summary.warnings.push_back(
      {"mixed_shapes", fmt::format("the runs had {} different sets of shapes, and the figures mix "
                                   "them; --by shape separates them",
                                   sets)});
}

void WarnOfOperatorTimes(const Profile& profile, const OperatorTimes& raw, Summary& summary) {
  if (summary.profiler) WarnOfShortOperators(*summary.profiler, summary);
  WarnOfRounding(LostToRounding(profile, raw.operators), summary);
  WarnOfQueues(summary);
  WarnOfDisturbance(profile, summary);
  WarnOfEmptyTensors(profile, summary);
}

}  // namespace opmeter
