#include "formats/xspace/pooled_work.h"

#include <fmt/format.h>

#include <algorithm>

namespace opmeter::xspace {
namespace {

// These run other instructions, which are recorded as well.
bool IsContainer(const Operator& op) {
  return op.type == "while" || op.type == "call" || op.type == "conditional" || op.type == "cond";
}

}  // namespace

void PooledWork::AddIfMark(const Event& event, TrackId track) {
  if (event.continues && event.name.starts_with("end: ")) {
    end_marks_[*event.continues] = {track, event.start};
  } else if (event.name == "ThreadpoolListener::StartRegion") {
    task_starts_.emplace(track, event.start);
  }
}

// The task that finishes an instruction may run those that waited for it before it writes the mark.
Nanos PooledWork::EndOf(const Span& span, Moment mark, const std::set<Moment>& starts) const {
  Moment from{mark.first, span.end()};
  if (const auto after = task_starts_.upper_bound(mark); after != task_starts_.begin()) {
    from = std::max(from, *std::prev(after));
  }
  const auto next = starts.upper_bound(from);
  return next == starts.end() ? mark.second : std::min(*next, mark).second;
}

void PooledWork::ExtendSpans(Profile& profile) const {
  std::set<Moment> starts;
  for (const auto& [id, key] : instructions_) {
    starts.emplace(profile.spans[id].track, profile.spans[id].start);
  }
  std::map<std::pair<TrackId, OpId>, TrackId> pools;
  std::set<Moment> handed_over;
  for (const auto& [id, key] : instructions_) {
    Span& span = profile.spans[id];
    const auto mark = end_marks_.find(key);
    if (mark == end_marks_.end() || mark->second.second <= span.end() ||
        mark->second.second - span.start > kMaxDuration) {
      continue;
    }
    handed_over.emplace(span.track, span.start);
    if (IsContainer(profile.operators[span.op])) continue;
    const auto [pool, is_new] = pools.try_emplace({span.track, span.op});
    if (is_new) pool->second = profile.tracks.Add({"thread pool"});
    span.duration = EndOf(span, mark->second, starts) - span.start;
    span.track = pool->second;
  }
  if (handed_over.empty()) return;
  std::erase_if(profile.spans, [&](const Span& span) {
    const auto next = handed_over.lower_bound({span.track, span.start});
    return next != handed_over.end() && *next <= Moment(span.track, span.end()) &&
           IsContainer(profile.operators[span.op]);
  });
  profile.warnings.push_back(
      {"pooled_times",
       fmt::format("{} operator calls ended on XLA's thread pool, so their end times are inferred, "
                   "and their durations include waiting for the pool",
                   handed_over.size())});
}

}  // namespace opmeter::xspace
