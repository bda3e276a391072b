#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/profile/profile.h"
#include "formats/xspace/events.h"

namespace opmeter::xspace {

// When XLA hands an instruction to its thread pool, the instruction's event covers only the handing
// over, and a mark on the thread that finished it gives the end.
class PooledWork {
 public:
  void AddInstruction(SpanId span, std::uint64_t key) { instructions_.emplace_back(span, key); }
  void AddIfMark(const Event& event, TrackId track);

  // Before ArrangeTimeline. The first thread goes on to other work, which the instruction does not
  // hold, so it moves to a track of its own. A loop around it is dropped, and the body counts
  // alone.
  void ExtendSpans(Profile& profile) const;

 private:
  using Moment = std::pair<TrackId, Nanos>;

  Nanos EndOf(const Span& span, Moment mark, const std::set<Moment>& starts) const;

  std::vector<std::pair<SpanId, std::uint64_t>> instructions_;
  std::map<std::uint64_t, Moment> end_marks_;
  std::set<Moment> task_starts_;
};

}  // namespace opmeter::xspace
