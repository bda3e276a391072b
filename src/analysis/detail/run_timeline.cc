#include "analysis/detail/run_timeline.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/operator_times.h"
#include "core/profile/recorded.h"

namespace opmeter {
namespace {

struct Call {
  Nanos start{};
  Nanos duration{};
  std::size_t op = kNotListed;
  const std::string* name = nullptr;
  TrackId track{};
  bool on_device = false;
  std::size_t depth = 0;
  std::size_t lane = 0;

  auto place() const { return std::tuple(on_device, track, depth); }
};

// The calls of each track are together, in order of time, with holders first.
void StackCalls(std::vector<Call>& calls) {
  std::ranges::stable_sort(calls, {}, [](const Call& call) {
    return std::tuple(call.on_device, call.track, call.start, -call.duration);
  });
  std::vector<const Call*> open;
  for (Call& call : calls) {
    while (!open.empty() &&
           (open.back()->track != call.track || open.back()->on_device != call.on_device ||
            open.back()->start + open.back()->duration <= call.start))
      open.pop_back();
    // A call that reads as no time at all does not lie in the one that starts with it.
    const bool is_before =
        call.duration == Nanos(0) && !open.empty() && open.back()->start == call.start;
    call.depth = open.size() - (is_before ? 1 : 0);
    open.push_back(&call);
  }
}

// Keeps the busiest lanes, and the calls in them.
void ChooseLanes(const Profile& profile, std::vector<Call>& calls, RunTimeline& timeline) {
  constexpr std::size_t kMostLanes = 32;
  using Place = decltype(Call().place());
  std::map<Place, MeanNanos> busy;
  for (const Call& call : calls) busy[call.place()] += call.duration;
  std::vector<std::pair<Place, MeanNanos>> ranked(busy.begin(), busy.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& one) { return one.second; });
  std::map<Place, std::size_t> lanes;
  for (const auto& one : ranked | std::views::take(kMostLanes)) lanes[one.first] = 0;
  for (auto& [place, lane] : lanes) {
    const auto [on_device, track, depth] = place;
    lane = timeline.lanes.size();
    timeline.lanes.push_back(
        {profile.tracks.Has(track) ? profile.tracks[track].name : "", on_device, depth});
  }
  timeline.left_out =
      std::erase_if(calls, [&](const Call& call) { return !lanes.contains(call.place()); });
  for (Call& call : calls) call.lane = lanes[call.place()];
}

// Calls no longer than this are merged with their neighbours.
Nanos MergeLimit(const std::vector<Call>& calls, std::size_t most_bars) {
  if (calls.size() <= most_bars) return Nanos(-1);
  std::vector<Nanos> durations(calls.size());
  std::ranges::transform(calls, durations.begin(), &Call::duration);
  const auto limit = durations.begin() + static_cast<std::ptrdiff_t>(most_bars / 2);
  std::ranges::nth_element(durations, limit, std::greater());
  return *limit;
}

void LayOut(const Profile& profile, std::vector<Call> calls, Nanos start, std::size_t most_bars,
            RunTimeline& timeline) {
  timeline.calls = calls.size();
  Nanos end = start + timeline.duration.value_or(Nanos(0));
  for (const Call& call : calls) {
    start = std::min(start, call.start);
    end = std::max(end, call.start + call.duration);
  }
  timeline.length = end - start;
  StackCalls(calls);
  ChooseLanes(profile, calls, timeline);

  const Nanos limit = MergeLimit(calls, most_bars);
  const auto cells = std::max<std::int64_t>(1, most_bars / 2 / timeline.lanes.size());
  const Nanos cell = timeline.length / cells + Nanos(1);
  std::map<std::pair<std::size_t, std::int64_t>, std::size_t> merged;
  std::map<std::string_view, std::size_t> names;
  for (const Call& call : calls) {
    Bar bar{call.start - start, call.duration, call.lane};
    if (call.duration <= limit) {
      const auto [place, is_new] =
          merged.try_emplace({bar.lane, bar.start / cell}, timeline.bars.size());
      if (!is_new) {
        Bar& all = timeline.bars[place->second];
        timeline.merged += all.calls == 1 ? 2 : 1;
        all = {all.start,    std::max(all.duration, bar.start + bar.duration - all.start),
               all.lane,     std::nullopt,
               std::nullopt, all.calls + 1};
        continue;
      }
    }
    if (call.op != kNotListed) bar.op = call.op;
    if (call.name != nullptr) {
      const auto [place, is_new] = names.try_emplace(*call.name, names.size());
      if (is_new) timeline.names.push_back(*call.name);
      bar.name = place->second;
    }
    timeline.bars.push_back(bar);
  }
  std::ranges::stable_sort(timeline.bars, {}, &Bar::start);
}

// A recording keeps single events only of a few runs, and knows them by name alone. This takes
// the run that has the most.
std::optional<RunTimeline> OfSlowRun(const Profile& profile, const Recorded& recorded,
                                     const Positions& positions, std::size_t most_bars) {
  const SlowRun* slow = recorded.after_slow_run ? &*recorded.after_slow_run : nullptr;
  for (const SlowRun& other : recorded.slowest) {
    if (slow == nullptr || other.events.size() > slow->events.size()) slow = &other;
  }
  if (slow == nullptr || slow->events.empty()) return std::nullopt;
  std::map<std::string_view, std::size_t> by_name;
  RunTimeline timeline{.duration = slow->run.duration, .is_whole = slow->is_whole};
  for (const OpId id : profile.operators.ids()) {
    const auto [place, is_new] = by_name.try_emplace(profile.operators[id].name, positions[id]);
    if (!is_new) place->second = kNotListed;
    timeline.is_synthetic |= HasNoStart(profile, profile.operators[id]);
  }
  std::vector<Call> calls;
  for (const RecordedEvent& event : slow->events) {
    const auto known = by_name.find(event.name);
    const std::size_t op =
        event.kind == "operator" && known != by_name.end() ? known->second : kNotListed;
    calls.push_back(
        {event.start, event.duration, op, op == kNotListed ? &event.name : nullptr, kNo<TrackId>});
  }
  LayOut(profile, std::move(calls), slow->run.start, most_bars, timeline);
  return timeline;
}

}  // namespace

std::optional<RunTimeline> TimelineOf(const Profile& profile, const Summary& summary,
                                      const Positions& positions, std::size_t most_bars) {
  if (profile.recorded) return OfSlowRun(profile, *profile.recorded, positions, most_bars);
  std::vector<RunId> runs = summary.used_runs;
  if (runs.empty()) return std::nullopt;
  std::ranges::stable_sort(runs, {}, [&](RunId run) { return profile.runs[run].duration; });
  const RunId run = runs[(runs.size() - 1) / 2];

  RunTimeline timeline{static_cast<std::size_t>(run), profile.runs[run].duration};
  timeline.is_whole = !profile.runs[run].failed;
  std::vector<Call> calls;
  for (const Span& span : profile.spans) {
    if (span.run != run) continue;
    calls.push_back({span.start, span.duration, positions[span.op], nullptr, span.track});
    timeline.is_synthetic |= HasNoStart(profile, profile.operators[span.op]);
  }
  for (const Kernel& kernel : profile.kernels) {
    if (kernel.run != run) continue;
    calls.push_back({kernel.start, kernel.duration, positions[kernel.op],
                     &profile.kernel_names[kernel.name], kernel.track, true});
  }
  if (calls.empty()) return std::nullopt;
  LayOut(profile, std::move(calls), profile.runs[run].start, most_bars, timeline);
  return timeline;
}

}  // namespace opmeter
