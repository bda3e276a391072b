#include "analysis/export/slices.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>

#include "analysis/operator_times.h"
#include "core/profile/recorded.h"

namespace opmeter {
namespace {

constexpr std::string_view kSynthetic = " (synthetic starts)";

// One thread or stream, which has as many lanes as keep its slices nested.
class Lanes {
 public:
  Lanes(SliceSink& sink, std::size_t& count, Lane first, bool nests)
      : sink_(sink), count_(count), first_(std::move(first)), nests_(nests) {}

  // In order of start. False if it did not fit the first lane.
  bool Add(Slice slice) {
    const Nanos end = slice.start + slice.duration;
    const std::size_t first = main_ ? *main_ : main_.emplace(NewLane(first_.name));
    CloseBy(slice.start);
    const bool fits = open_.empty() || (nests_ && end <= open_.back());
    slice.lane = fits ? first : SpareLane(slice.start, end);
    sink_.Begin(slice);
    if (fits) {
      open_.push_back(end);
    } else {
      sink_.End(slice.lane, end);
    }
    return fits;
  }

  void CloseBy(Nanos time) {
    for (; main_ && !open_.empty() && open_.back() <= time; open_.pop_back())
      sink_.End(*main_, open_.back());
  }

 private:
  using Spare = std::pair<Nanos, std::size_t>;  // When it is free again, and its number.

  std::size_t NewLane(std::string name) {
    sink_.AddLane({std::move(name), first_.holds_runs});
    return count_++;
  }

  std::size_t SpareLane(Nanos start, Nanos end) {
    const bool reuses = !spares_.empty() && spares_.top().first <= start;
    const std::size_t lane =
        reuses ? spares_.top().second
               : NewLane(fmt::format("{} (overlap {})", first_.name, spares_.size() + 1));
    if (reuses) spares_.pop();
    spares_.emplace(end, lane);
    return lane;
  }

  SliceSink& sink_;
  std::size_t& count_;
  Lane first_;
  bool nests_;
  std::optional<std::size_t> main_;
  std::vector<Nanos> open_;  // The ends of its slices that have not ended.
  std::priority_queue<Spare, std::vector<Spare>, std::greater<>> spares_;
};

// Numbers the kinds and lanes of one excerpt.
class Walk {
 public:
  explicit Walk(SliceSink& sink) : sink_(sink) {}

  std::size_t Kind(SliceKind kind) {
    std::erase_if(kind.facts, [](const Setting& fact) { return fact.value.empty(); });
    sink_.AddKind(kind);
    return kinds_++;
  }

  // The slices that are added from now on are this thread's or stream's.
  void Start(Lane lane, bool nests) {
    Finish();
    counts_ = !lane.holds_runs;
    lanes_.emplace(sink_, lane_count_, std::move(lane), nests);
  }

  void Add(const Slice& slice) {
    if (lanes_ && !lanes_->Add(slice) && counts_) ++moved_;
  }

  std::size_t Finish() {
    if (lanes_) lanes_->CloseBy(Nanos::max());
    return moved_;
  }

 private:
  SliceSink& sink_;
  std::optional<Lanes> lanes_;
  std::size_t kinds_ = 0;
  std::size_t lane_count_ = 0;
  std::size_t moved_ = 0;
  bool counts_ = false;
};

SliceKind KindOf(const Profile& profile, const OperatorSummary& op) {
  const bool is_linked = op.link == Link::kLinked;
  return {op.name,
          op.type,
          {{"backend", op.backend},
           {"source_nodes", is_linked ? fmt::to_string(fmt::join(op.source_nodes, ", ")) : ""},
           {"scope", op.scope.value_or("")},
           {"start", HasNoStart(profile, profile.operators[op.id]) ? "synthetic" : ""},
           {"time", op.queues_only ? "only to queue the work" : ""}}};
}

class ProfileWalk {
 public:
  ProfileWalk(const Excerpt& excerpt, SliceSink& sink)
      : excerpt_(excerpt),
        profile_(excerpt.profile),
        used_(Membership(profile_, excerpt.summary.used_runs)),
        walk_(sink) {
    for (const RunId run : excerpt.summary.used_runs)
      origin_ = std::min(origin_, profile_.runs[run].start);
    for (const Span& span : profile_.spans) {
      if (used_[span.run] != 0) origin_ = std::min(origin_, span.start);
    }
    for (const Kernel& kernel : profile_.kernels) {
      if (used_[kernel.run] == 0) continue;
      origin_ = std::min(origin_, kernel.start);
      kernels_.push_back(&kernel);
    }
    std::ranges::stable_sort(kernels_, {}, [](const Kernel* kernel) {
      return std::tuple(kernel->track, kernel->start, kernel->duration);
    });
  }

  std::size_t All() && {
    AddRuns();
    AddSpans();
    AddKernels();
    return walk_.Finish();
  }

 private:
  void AddRuns() {
    // Only a damaged file has them out of order.
    std::vector<RunId> runs = excerpt_.summary.used_runs;
    std::ranges::stable_sort(runs, {}, [&](RunId id) { return profile_.runs[id].start; });
    walk_.Start({"Runs", true}, false);
    for (const RunId id : runs) {
      const Run& run = profile_.runs[id];
      if (!run.duration) continue;
      const std::string name =
          fmt::format("run {}{}", excerpt_.first_run + static_cast<std::uint64_t>(id),
                      run.failed ? " (failed)" : "");
      walk_.Add({run.start - origin_, *run.duration, walk_.Kind({name, "run"})});
    }
  }

  void AddSpans() {
    Table<OpId, std::size_t> kinds(profile_.operators.size());
    Table<OpId, std::uint8_t> has_no_start(profile_.operators.size());
    for (const OperatorSummary& op : excerpt_.summary.operators) {
      kinds[op.id] = walk_.Kind(KindOf(profile_, op));
      has_no_start[op.id] = HasNoStart(profile_, profile_.operators[op.id]);
    }
    std::map<SpanId, std::vector<std::uint64_t>> launches;
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      if (IsLaunched(*kernels_[i])) launches[kernels_[i]->launcher].push_back(i + 1);
    }
    Table<TrackId, std::vector<SpanId>> tracks(profile_.tracks.size());
    for (const SpanId id : profile_.spans.ids()) {
      const Span& span = profile_.spans[id];
      if (used_[span.run] != 0) tracks[span.track].push_back(id);
    }
    for (const TrackId track : tracks.ids()) {
      std::vector<SpanId>& ids = tracks[track];
      const auto start = [&](SpanId id) { return profile_.spans[id].start; };
      if (!std::ranges::is_sorted(ids, {}, start)) std::ranges::stable_sort(ids, {}, start);
      std::string name = NameOf(track, "Thread");
      if (std::ranges::any_of(ids, [&](SpanId id) { return has_no_start[profile_.spans[id].op]; }))
        name += kSynthetic;
      walk_.Start({name}, true);
      for (const SpanId id : ids) {
        const Span& span = profile_.spans[id];
        Slice slice{span.start - origin_, span.duration, kinds[span.op], 0, span.shape};
        if (const auto found = launches.find(id); found != launches.end())
          slice.launches = found->second;
        walk_.Add(slice);
      }
    }
  }

  void AddKernels() {
    std::map<std::pair<KernelNameId, OpId>, std::size_t> kinds;
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      const Kernel& kernel = *kernels_[i];
      if (i == 0 || kernel.track != kernels_[i - 1]->track)
        walk_.Start({NameOf(kernel.track, "Stream") + " (device)"}, false);
      const auto [kind, is_new] = kinds.try_emplace({kernel.name, kernel.op});
      if (is_new) {
        kind->second = walk_.Kind({profile_.kernel_names[kernel.name],
                                   "device",
                                   {{"operator", profile_.operators[kernel.op].name}}});
      }
      walk_.Add({.start = kernel.start - origin_,
                 .duration = kernel.duration,
                 .kind = kind->second,
                 .launched_as = IsLaunched(kernel) ? i + 1 : 0});
    }
  }

  bool IsLaunched(const Kernel& kernel) const {
    return kernel.launcher != kNo<SpanId> && used_[profile_.spans[kernel.launcher].run] != 0;
  }

  std::string NameOf(TrackId track, const std::string& sort) const {
    const std::string& name = profile_.tracks[track].name;
    if (name.empty()) return sort;
    return name.find_first_not_of("0123456789") == std::string::npos ? sort + " " + name : name;
  }

  const Excerpt& excerpt_;
  const Profile& profile_;
  Table<RunId, std::uint8_t> used_;
  std::vector<const Kernel*> kernels_;  // By track and start.
  Nanos origin_ = Nanos::max();
  Walk walk_;
};

// In order of time.
std::vector<const SlowRun*> KeptRuns(const Recorded& recorded) {
  std::vector<const SlowRun*> runs;
  if (recorded.after_slow_run) runs.push_back(&*recorded.after_slow_run);
  for (const SlowRun& slow : recorded.slowest) runs.push_back(&slow);
  const auto identity = [](const SlowRun* one) {
    return std::tuple(one->start_unix_ns, one->run.pid, one->run.thread);
  };
  std::ranges::stable_sort(runs, {}, identity);
  runs.erase(std::ranges::unique(runs, {}, identity).begin(), runs.end());
  return runs;
}

// Each process has its own clock, so the runs are placed by the time of day.
std::size_t WalkRecording(const Excerpt& excerpt, const Recorded& recorded, SliceSink& sink) {
  const std::vector<const SlowRun*> runs = KeptRuns(recorded);
  Walk walk(sink);
  // A recording knows an event by its name alone, which several operators may have.
  std::map<std::string_view, const OperatorSummary*> operators;
  for (const OperatorSummary& op : excerpt.summary.operators) {
    const auto [place, is_new] = operators.try_emplace(op.name, &op);
    if (!is_new) place->second = nullptr;
  }
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> kinds;
  const auto kind_of = [&](const RecordedEvent& event) {
    const auto [kind, is_new] = kinds.try_emplace({event.kind, event.name});
    if (is_new) {
      const OperatorSummary* op = event.kind == "operator" ? operators[event.name] : nullptr;
      kind->second = walk.Kind(op != nullptr ? KindOf(excerpt.profile, *op)
                                             : SliceKind{event.name, event.kind});
    }
    return kind->second;
  };

  std::vector<Slice> marks;
  std::map<std::pair<std::int64_t, std::uint32_t>, std::vector<Slice>> threads;
  Nanos origin{};
  for (const SlowRun* kept : runs) {
    const RecordedEvent& run = kept->run;
    // Unsigned and bounded, as a damaged file can have any time of day.
    const Nanos start(
        std::min<std::uint64_t>(static_cast<std::uint64_t>(kept->start_unix_ns) -
                                    static_cast<std::uint64_t>(runs[0]->start_unix_ns),
                                kMaxTimestamp.count() / 2));
    const SliceKind mark{
        fmt::format("run {} of session {}", run.metadata2, run.metadata1),
        "run",
        {{"shape", run.name}, {"events", kept->is_whole ? "" : "some were overwritten"}}};
    marks.push_back({start, run.duration, walk.Kind(mark)});
    for (const RecordedEvent& event : kept->events) {
      const Nanos at = start + std::clamp(event.start - run.start, -kMaxDuration, kMaxDuration);
      origin = std::min(origin, at);
      threads[{run.pid, run.thread}].push_back(
          {at, std::min(event.duration, kMaxDuration), kind_of(event)});
    }
  }
  const auto add = [&](std::vector<Slice>& slices) {
    std::ranges::stable_sort(slices, {}, [](const Slice& slice) {
      return std::tuple(slice.start, slice.duration > Nanos(0), -slice.duration);
    });
    for (Slice& slice : slices) {
      slice.start -= origin;
      walk.Add(slice);
    }
  };
  walk.Start({"Runs", true}, false);
  add(marks);
  const std::string_view note = IsSynthetic(excerpt) ? kSynthetic : "";
  for (auto& [thread, slices] : threads) {
    walk.Start({fmt::format("Process {} thread {}{}", thread.first, thread.second, note)}, true);
    add(slices);
  }
  return walk.Finish();
}

}  // namespace

std::size_t CountCalls(const Excerpt& excerpt) {
  const Profile& profile = excerpt.profile;
  std::size_t count = 0;
  if (profile.recorded) {
    for (const SlowRun* kept : KeptRuns(*profile.recorded)) count += kept->events.size();
    return count;
  }
  const auto used = Membership(profile, excerpt.summary.used_runs);
  for (const Span& span : profile.spans) count += used[span.run];
  for (const Kernel& kernel : profile.kernels) count += used[kernel.run];
  return count;
}

bool IsSynthetic(const Excerpt& excerpt) {
  return std::ranges::any_of(excerpt.summary.operators, [&](const OperatorSummary& op) {
    return HasNoStart(excerpt.profile, excerpt.profile.operators[op.id]);
  });
}

std::size_t WalkSlices(const Excerpt& excerpt, SliceSink& sink) {
  if (excerpt.profile.recorded) return WalkRecording(excerpt, *excerpt.profile.recorded, sink);
  return ProfileWalk(excerpt, sink).All();
}

}  // namespace opmeter
