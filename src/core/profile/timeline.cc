#include "core/profile/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace opmeter {
namespace {

Nanos EndOf(const Run& run) { return run.start + run.duration.value_or(Nanos(0)); }

class RunFinder {
 public:
  explicit RunFinder(const Profile& profile)
      : runs_(profile.runs), by_track_(profile.tracks.size()) {
    for (const RunId id : runs_.ids()) {
      by_track_[runs_[id].track].push_back(id);
      Reach reach = reaches_.empty() ? Reach{} : reaches_.back();
      if (reach.furthest == kNo<RunId> || EndOf(runs_[id]) > EndOf(runs_[reach.furthest])) {
        reach = {id, reach.furthest == kNo<RunId> ? Nanos::min() : EndOf(runs_[reach.furthest])};
      } else {
        reach.second_end = std::max(reach.second_end, EndOf(runs_[id]));
      }
      reaches_.push_back(reach);
    }
  }

  RunId Find(const Span& span) {
    // Nearly every span is in the same run as the one before it.
    if (last_ != kNo<RunId> && runs_[last_].track == span.track &&
        span.start >= runs_[last_].start && span.start < EndOf(runs_[last_])) {
      return last_;
    }
    const std::vector<RunId>& own = by_track_[span.track];
    const auto after =
        std::ranges::upper_bound(own, span.start, {}, [&](RunId id) { return runs_[id].start; });
    if (after != own.begin() && span.start <= EndOf(runs_[*(after - 1)])) {
      return last_ = *(after - 1);
    }
    // A thread that starts runs works for no other thread's, so this span's run mark is lost.
    return own.empty() ? FindOnOtherTracks(span) : kNo<RunId>;
  }

  std::size_t ambiguous() const { return ambiguous_; }

 private:
  // Among the runs up to one: which ends last, and when the next latest ends.
  struct Reach {
    RunId furthest = kNo<RunId>;
    Nanos second_end = Nanos::min();
  };

  RunId FindOnOtherTracks(const Span& span) {
    const auto begun = std::ranges::upper_bound(runs_, span.start, {}, &Run::start) - runs_.begin();
    if (begun == 0) return kNo<RunId>;
    const Reach& reach = reaches_[begun - 1];
    if (span.start > EndOf(runs_[reach.furthest])) return kNo<RunId>;
    if (span.start < reach.second_end) ++ambiguous_;
    return reach.furthest;
  }

  const Table<RunId, Run>& runs_;
  Table<TrackId, std::vector<RunId>> by_track_;
  std::vector<Reach> reaches_;
  RunId last_ = kNo<RunId>;
  std::size_t ambiguous_ = 0;
};

void AssignRuns(Profile& profile) {
  if (profile.runs.empty()) {
    if (profile.spans.empty()) return;
    const Span& first = *std::ranges::min_element(profile.spans, {}, &Span::start);
    const RunId only = profile.runs.Add({.start = first.start, .track = first.track});
    for (Span& span : profile.spans) span.run = only;
    return;
  }
  RunFinder finder(profile);
  for (Span& span : profile.spans) span.run = finder.Find(span);
  const std::size_t dropped =
      std::erase_if(profile.spans, [](const Span& span) { return span.run == kNo<RunId>; });
  if (dropped > 0) {
    profile.warnings.push_back(
        {"unfinished_run",
         fmt::format("{} operator calls belong to no finished run, and were left out", dropped)});
  }
  if (finder.ambiguous() > 0) {
    profile.warnings.push_back(
        {"ambiguous_run",
         fmt::format("{} operator calls ran on pool threads while several runs were in progress, "
                     "so opmeter had to guess which run each call belongs to; means over all runs "
                     "(--warmup 0) are correct",
                     finder.ambiguous())});
  }
}

void Nest(Table<SpanId, Span>& spans) {
  std::vector<SpanId> open;
  for (const SpanId id : spans.ids()) {
    Span& span = spans[id];
    while (!open.empty()) {
      const Span& outer = spans[open.back()];
      if (outer.track == span.track && outer.run == span.run && span.start < outer.end()) break;
      open.pop_back();
    }
    span.parent = open.empty() ? kNo<SpanId> : open.back();
    open.push_back(id);
  }
}

}  // namespace

void ArrangeTimeline(Profile& profile) {
  std::ranges::stable_sort(profile.runs, {}, &Run::start);
  const auto order = [](const Span& span) {
    // When two spans start in the same tick, the longer contains the shorter, unless the shorter
    // has zero duration.
    return std::tuple(span.track, span.start, span.duration > Nanos(0), -span.duration);
  };
  if (!std::ranges::is_sorted(profile.spans, {}, order)) {
    std::ranges::stable_sort(profile.spans, {}, order);
  }
  AssignRuns(profile);
  Nest(profile.spans);
}

Table<SpanId, Nanos> SelfTimes(const Profile& profile) {
  Table<SpanId, Nanos> self(profile.spans.size());
  for (const SpanId id : profile.spans.ids()) {
    const Span& span = profile.spans[id];
    self[id] = span.duration;
    // Rounding can make children outlast their parent by a tick.
    if (span.parent != kNo<SpanId>) self[span.parent] -= std::min(self[span.parent], span.duration);
  }
  return self;
}

}  // namespace opmeter
