#include "recorder/runs.h"

#include <algorithm>

#include "base/atomic.h"
#include "recorder/events.h"
#include "recorder/names.h"

namespace opmeter::recorder {
namespace {

void Count(wire::Series& series, unsigned flags, Word nanos) {
  if ((flags & (wire::kFailed | wire::kSampled)) != 0) {
    const bool failed = (flags & wire::kFailed) != 0;
    atomic::Add(failed ? series.failed_ns : series.sampled_ns, nanos);
    atomic::Add(failed ? series.failed : series.sampled, 1);
    return;
  }
  if (atomic::Load(series.most_ns) == 0 && (flags & wire::kCold) == 0 &&
      atomic::Load(series.sampled) == 0)
    atomic::Replace(series.first_ns, 0, nanos);
  atomic::RaiseTo(series.least_ns_inverted, ~nanos);
  atomic::RaiseTo(series.most_ns, nanos);
  atomic::Add(series.sum_ns, nanos);
  atomic::Add(series.buckets[wire::BucketOf(nanos)], 1);
}

// False if the place no longer holds a run of that length.
bool Keep(wire::SlowRun& place, Word old_nanos, const wire::SlowRun& run) {
  if (old_nanos == wire::SlowRun::kBeingWritten ||
      !atomic::Replace(place.nanos, old_nanos, wire::SlowRun::kBeingWritten))
    return false;
  place.start = run.start;
  place.label = run.label;
  place.clock_step_ns = run.clock_step_ns;
  atomic::Store(place.lane, run.lane);
  atomic::Store(place.first, run.first);
  atomic::Store(place.last, run.last);
  atomic::Release(place.nanos, run.nanos);
  return true;
}

void KeepIfSlow(wire::Model& model, const wire::SlowRun& run) {
  while (true) {
    wire::SlowRun& fastest =
        *std::min_element(model.kept.begin(), model.kept.begin() + wire::kSlowest,
                          [](const wire::SlowRun& a, const wire::SlowRun& b) {
                            return atomic::Load(a.nanos) < atomic::Load(b.nanos);
                          });
    const Word old = atomic::Load(fastest.nanos);
    if (old >= run.nanos || Keep(fastest, old, run)) return;
  }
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
      RowOf(recording, {wire::Kind::kRun, request.shape, request.model}),
      wire::kShared | (request.sampled ? wire::kSampled : 0) | (cold ? wire::kCold : 0),
      request.session_id, request.number};
  const RunContext* const outer = OpenRun(recording);
  OpenedRun run{.recording = &recording,
                .label = wire::Label::Of(event.row, event.flags, thread.id),
                .lane = thread.lane,
                .operators_before = thread.operators,
                .refused_before = thread.refused,
                .top_before = thread.top,
                .follows_slow_run = request.follows_slow_run,
                .outer = outer == nullptr ? RunContext() : *outer};
  if (run.lane != nullptr) {
    run.first = run.lane->written();
    if (outer == nullptr) atomic::Store(run.lane->run_first, run.first + 1);
  }
  run.handle = Begin(recording, event);
  thread.operator_types = kOperatorTypes;
  thread.run = {run.handle, nullptr, request.model, cold};
  return run;
}

void EndRun(const OpenedRun& run, Word nanos, const char* failure) {
  Recording& recording = *run.recording;
  Thread& thread = ThreadIn(recording);
  const bool is_here = run.label.thread() == thread.id;
  if (is_here) DropWhatWasLeftOpen(recording, thread, run);
  const bool failed = failure != nullptr;
  const unsigned flags = run.label.flags() | (failed ? wire::kFailed : 0);
  const wire::Row& row = recording.rows[run.label.row()];
  wire::Model& model = recording.models[row.model];
  const bool cold = (flags & wire::kCold) != 0;
  wire::Record record{.start = recording.ticker.Now() - recording.ticker.ToTicks(nanos),
                      .label = run.label};
  const bool recorded = End(recording, run.handle, flags, &record);
  Count(recording.series[row.series], flags, nanos);
  if ((flags & wire::kSampled) != 0 && !failed)
    atomic::Add(recording.sampled[row.series][wire::BucketOf(nanos) / wire::kBucketsInWide], 1);
  if (cold && !failed) atomic::Replace(model.first_ns, 0, nanos);
  if (failed)
    AddToTotals(
        recording.rows[RowOf(recording, {wire::Kind::kError, failure, row.model})].totals[1],
        recording.ticker.ToTicks(nanos), 0);

  if (is_here && thread.operators != run.operators_before) {
    AddDetail(model, cold, nanos);
    if (failed && !cold) atomic::Add(model.failed_detail, 1);
  }
  if (!failed && ((flags & wire::kSampled) == 0 || run.follows_slow_run)) {
    wire::SlowRun slow{nanos, record.start, record.label, recording.lanes.size()};
    slow.clock_step_ns = atomic::Load(recording.header->clock_step_ns);
    if (recorded && thread.lane != nullptr) {
      slow.lane = thread.lane - recording.lanes.data();
      slow.last = thread.lane->written() - 1;
      slow.first = is_here ? run.first : slow.last;
    }
    if (run.follows_slow_run) {
      Keep(model.kept.back(), atomic::Load(model.kept.back().nanos), slow);
    } else {
      KeepIfSlow(model, slow);
    }
  }
  if (run.lane != nullptr && run.outer.handle == 0)
    atomic::Replace(run.lane->run_first, run.first + 1, 0);
  if (is_here && thread.run.handle == run.handle) thread.run = run.outer;
  if (thread.run.handle == 0) thread.operator_types = 0;
}

void AddDetail(wire::Model& model, bool cold, Word nanos) {
  wire::Model::Detail& detail = model.detail[cold ? 1 : 0];
  atomic::Add(detail.nanos, nanos);
  atomic::Add(detail.runs, 1);
}

}  // namespace opmeter::recorder
