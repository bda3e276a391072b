#include "app/recorder/runs.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "app/recorder/events.h"
#include "app/recorder/gauge.h"
#include "app/recorder/kept_runs.h"
#include "app/recorder/names.h"
#include "app/recorder/shapes.h"
#include "base/atomic.h"
#include "base/prefetch.h"
#include "base/rare.h"

namespace opmeter::recorder {
namespace {

// After this many runs of a shape, its slow first runs no longer affect the mean of its recent
// runs.
constexpr std::uint32_t kRunsToSettle = 32;

// False if there is no room for the bucket's page.
bool CountInBucket(Recording& recording, wire::Series& series, std::size_t bucket) {
  std::uint32_t& page = series.pages[bucket / wire::kBucketsInPage];
  if (atomic::Acquire(page) == 0) {
    const Word added = recording.pages.Take(1);
    if (added == kNoRoom) return false;
    atomic::Replace(page, 0, static_cast<std::uint32_t>(added));
  }
  atomic::Add(recording.pages[atomic::Acquire(page)][bucket % wire::kBucketsInPage], 1);
  return true;
}

void Count(const OpenedRun& run, unsigned flags, Word nanos, Word elements, bool overlapped) {
  wire::Series& series = *run.series;
  wire::RunSums& sums = series.sums;
  const std::size_t bucket = wire::BucketOf(nanos);
  if ((flags & (wire::kFailed | wire::kSampled)) != 0) {
    const bool failed = (flags & wire::kFailed) != 0;
    atomic::Add(failed ? sums.failed_ns : sums.sampled_ns, nanos);
    atomic::Add(failed ? sums.failed : sums.sampled, 1);
    if (!failed)
      CountInBucket(*run.recording, series,
                    wire::kFirstWidePage * wire::kBucketsInPage + bucket / wire::kBucketsInWide);
    return;
  }
  if (atomic::Load(sums.most_ns) == 0 && (flags & wire::kCold) == 0 &&
      atomic::Load(sums.sampled) == 0)
    atomic::Replace(sums.first_ns, 0, nanos);
  atomic::RaiseTo(sums.least_ns_inverted, ~nanos);
  atomic::RaiseTo(sums.most_ns, nanos);
  atomic::Add(sums.sum_ns, nanos);
  atomic::Add(series.elements, elements);
  const Word units = std::min<Word>(nanos / wire::Series::kUnitNanos, UINT32_MAX);
  atomic::Store(series.recent_units,
                static_cast<std::uint32_t>(FollowRecent(atomic::Load(series.recent_units),
                                                        static_cast<std::int64_t>(units))));
  if (overlapped) {
    atomic::Add(series.overlapped_ns, nanos);
    atomic::Add(series.overlapped, 1);
  }
  if (CountInBucket(*run.recording, series, bucket)) return;
  atomic::Replace(series.unplaced_bucket, 0, static_cast<std::uint32_t>(bucket));
  atomic::Add(series.unplaced, 1);
}

// A machine's speed drifts, so a sample is best held against the runs just before it.
OPMETER_RARE void CountSample(Recording& recording, wire::Series& series, Word nanos) {
  wire::Row& group = recording.rows[atomic::Load(series.group)];
  atomic::Add(series.samples, 1);
  AddToTotals(group.totals[0], recording.ticker.ToTicks(nanos), 0);
  const Word recent_ns = Word{atomic::Load(series.recent_units)} * wire::Series::kUnitNanos;
  if (atomic::Load(series.begun) >= kRunsToSettle && recent_ns != 0)
    AddToTotals(group.totals[1], recording.ticker.ToTicks(recent_ns), 0);
}

OPMETER_RARE void CountFailure(Recording& recording, std::uint16_t model, const char* type,
                               Word nanos) {
  AddToTotals(recording.rows[RowOf(recording, {wire::Kind::kError, type, model})].totals[1],
              recording.ticker.ToTicks(nanos), 0);
}

// True if it is the slowest.
bool KeepIfNotable(const OpenedRun& run, wire::Model& model, const wire::SlowRun& kept,
                   Word peak_rise, bool is_timed) {
  // Smaller rises come and go with the app's own allocations.
  constexpr Word kNotableRise = 1 << 20;
  Recording& recording = *run.recording;
  const std::string_view shape = OrEmpty(run.shape);
  if (peak_rise >= kNotableRise && peak_rise > atomic::Load(model.peak_rise)) {
    atomic::RaiseTo(model.peak_rise, peak_rise);
    KeepAt(recording, model.kept[wire::kRaisedPeak], kept, shape);
  }
  if ((kept.place.label.flags() & wire::kFailed) != 0) return false;
  if (run.follows_slow_run && !IsLeadIn(run))
    KeepAt(recording, model.kept[wire::kAfterSlowRun], kept, shape);
  return is_timed && KeepIfSlow(recording, model, kept, shape);
}

// ONNX Runtime does not end the events of a run that it refuses.
void DropWhatWasLeftOpen(Recording& recording, Thread& thread, const OpenedRun& run) {
  thread.refused = 0;
  while (thread.top != 0 && thread.top != run.top_before) Pop(recording, nullptr, 0);
  thread.refused = run.refused_before;
}

}  // namespace

OpenedRun BeginRun(Recording& recording, const RunRequest& request) {
  Thread& thread = ThreadIn(recording);
  recording.FollowWallClock();
  const bool cold = request.number == 0;
  const Event event{
      RowOfShape(recording, request.model, request.shape, request.classes),
      wire::kShared | (request.sampled ? wire::kSampled : 0) | (cold ? wire::kCold : 0),
      request.session_id, request.number};
  const wire::Row& row = recording.rows[event.row];
  wire::Series& series = recording.series[row.series];
  constexpr Word kRunsThatTakeMemory = 3;
  const Word earlier_runs =
      atomic::Load(series.begun) < kRunsToSettle ? atomic::Add(series.begun, 1) : kRunsToSettle;
  const RunContext* const outer = OpenRun(recording);
  OpenedRun run{.recording = &recording,
                .label = wire::Label::Of(event.row, event.flags, thread.id),
                .lane = thread.lane,
                .series = &series,
                .model = &recording.models[row.model],
                .operators_before = thread.operators,
                .refused_before = thread.refused,
                .top_before = thread.top,
                .follows_slow_run = request.follows_slow_run,
                .is_debut = earlier_runs == 0,
                .outer = outer == nullptr ? RunContext() : *outer,
                .ended_before = atomic::Load(recording.runs_ended)};
  if (row.scope != wire::Scope::kName && !request.shape.empty()) {
    const std::string_view shape = FirstOf(request.shape, wire::kLongestShape);
    run.shape = strdup(TextBuffer(shape).c_str());
  }
  run.memory.Start(recording, earlier_runs < kRunsThatTakeMemory);
  atomic::Add(recording.runs_begun, 1);
  if (run.lane != nullptr) {
    run.first = run.lane->written();
    if (outer == nullptr) atomic::Store(run.lane->run_first, run.first + 1);
  }
  run.handle = Begin(recording, event);
  thread.operator_types = kOperatorTypes;
  thread.run = {run.handle, nullptr, request.model,
                cold,       false,   request.sampled && !cold ? atomic::Load(series.group) : 0};
  thread.tolerance_ns = request.tolerance_ns;
  return run;
}

bool IsLeadIn(const OpenedRun& run) {
  return this_thread.run.is_lead_in && this_thread.run.handle == run.handle;
}

void PrefetchForEnd(const OpenedRun& run) {
  if (run.recording == nullptr) return;
  const Recording& recording = *run.recording;
  Prefetch(*run.series);
  Prefetch(run.model, offsetof(wire::Model, kept) + wire::kSlowest * sizeof(wire::SlowRun));
  Prefetch(&recording.ticker, offsetof(Recording, first_rows) - offsetof(Recording, ticker));
  Prefetch(&recording.tickets, sizeof recording - offsetof(Recording, tickets));
  if (run.lane == nullptr) return;
  Prefetch(*run.lane->slots);
  Prefetch(run.lane->head, 1);
  Prefetch(run.lane->next, 1);
}

bool EndRun(const OpenedRun& run, const RunOutcome& outcome) {
  const auto& [nanos, elements, failure, is_timed] = outcome;
  Recording& recording = *run.recording;
  Thread& thread = ThreadIn(recording);
  const bool is_here = run.label.thread() == thread.id;
  if (is_here) DropWhatWasLeftOpen(recording, thread, run);
  const bool failed = failure != nullptr;
  const bool is_lead_in = IsLeadIn(run);
  const unsigned flags = run.label.flags() | (failed ? wire::kFailed : 0);
  wire::Model& model = *run.model;
  const bool cold = (flags & wire::kCold) != 0;
  wire::Record record{.start = recording.ticker.Now() - recording.ticker.ToTicks(nanos),
                      .label = run.label};
  const bool recorded = End(recording, run.handle, flags, &record);
  const Word other_runs = atomic::Load(recording.runs_begun) - run.ended_before - 1;
  atomic::Add(recording.runs_ended, 1);
  wire::Series& series = *run.series;
  Count(run, is_timed ? flags & ~wire::kSampled : flags, nanos, elements, other_runs > 0);
  if (is_lead_in && !is_timed && !failed) atomic::Add(model.lead_ins, 1);
  if (cold && !failed) atomic::Replace(model.sums.first_ns, 0, nanos);
  if (failed) CountFailure(recording, recording.rows[run.label.row()].model, failure, nanos);

  if (is_here && thread.operators != run.operators_before) {
    AddDetail(model, cold, nanos);
    if (failed && !cold) atomic::Add(model.sums.failed_detail, 1);
    if ((flags & wire::kSampled) != 0 && !cold) CountSample(recording, series, nanos);
  }
  const MemoryWatch::Growth growth = run.memory.Stop(recording, nanos);
  if (growth.bytes != wire::SlowRun::kUnknownMemory)
    atomic::RaiseTo(series.memory_bytes, growth.bytes);
  wire::SlowRun kept{
      .place = {nanos, record.start, wire::Label::Of(run.label.row(), flags, run.label.thread()),
                recording.lanes.size()},
      .memory_bytes = growth.bytes,
      .other_runs = static_cast<std::uint32_t>(std::min<Word>(other_runs, UINT32_MAX)),
      .is_debut = run.is_debut ? 1U : 0U};
  kept.place.clock_step_ns = atomic::Load(recording.header->clock_step_ns);
  if (recorded && thread.lane != nullptr) {
    kept.place.lane = thread.lane - recording.lanes.data();
    kept.place.last = thread.lane->written() - 1;
    kept.place.first = is_here ? run.first : kept.place.last;
  }
  const bool is_slowest = KeepIfNotable(run, model, kept, growth.peak_rise, is_timed);
  if (run.lane != nullptr && run.outer.handle == 0)
    atomic::Replace(run.lane->run_first, run.first + 1, 0);
  if (is_here && thread.run.handle == run.handle) thread.run = run.outer;
  if (thread.run.handle == 0) thread.operator_types = 0;
  if (is_timed && !failed) FollowSpeed(recording, model, nanos);
  return is_slowest;
}

void Release(OpenedRun& run) {
  if (run.shape != nullptr) std::free(std::exchange(run.shape, nullptr));
}

void AddDetail(wire::Model& model, bool cold, Word nanos) {
  wire::ModelSums::Detail& detail = model.sums.detail[cold ? 1 : 0];
  atomic::Add(detail.nanos, nanos);
  atomic::Add(detail.runs, 1);
}

}  // namespace opmeter::recorder
