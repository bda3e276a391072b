#include "formats/tflite/events.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/profile/validate.h"
#include "formats/tflite/delegates.h"
#include "formats/tflite/traits.h"

namespace opmeter::tflite {
namespace {

class EventBuilder {
 public:
  EventBuilder() {
    profile_.source = {.format = "tflite", .traits = &kTraits};
    profile_.tracks.Add({"caller"});
  }

  void Add(const TracedRun& run) {
    run_ = profile_.runs.Add({.start = free_from_});
    const Nanos start = free_from_;
    for (const TraceEvent& event : run.events) Add(event, start + event.start);
    while (!open_.empty()) Close();
    free_from_ = std::max(free_from_, start + run.duration);
    profile_.runs[run_].duration = free_from_ - start;
  }

  Profile Finish() && { return std::move(profile_); }

 private:
  // An event that holds others: a node, or one call of a subgraph.
  struct Open {
    SpanId span;  // Its own, or the node's that made the call.
    Nanos end;
    std::int64_t subgraph;
    bool is_call;
    std::int64_t partition = 0;  // In a call, how many XNNPACK has begun.
  };

  void Close() {
    const Open& last = open_.back();
    if (!last.is_call) {
      // Operators that were laid end to end can outlast what holds them, by rounding.
      Span& span = profile_.spans[last.span];
      span.duration = std::max(span.duration, free_from_ - span.start);
      free_from_ = span.end();
    }
    open_.pop_back();
  }

  void Add(const TraceEvent& event, Nanos start) {
    using enum EventType;
    if (event.type == kDelegateProfiledOperator || event.type == kDelegateOperator) {
      AddDelegated(event);
      return;
    }
    const bool is_call = event.type == kDefault && event.tag == "Invoke";
    if (!is_call && event.type != kOperator && event.type != kCopy) return;
    // Times are whole microseconds, so they cannot always say what holds what. A node lies in the
    // latest call of its subgraph; a call lies in the latest node that has not ended before it.
    const auto holds_it = [&](const Open& outer) {
      if (is_call) return !outer.is_call && outer.subgraph != event.subgraph && start < outer.end;
      return event.type == kOperator && outer.is_call && outer.subgraph == event.subgraph;
    };
    while (!open_.empty() && !holds_it(open_.back())) Close();
    free_from_ = std::max(free_from_, start);
    if (is_call) {
      open_.push_back({holder(), start + event.duration, event.subgraph, true});
      return;
    }
    const bool is_copy = event.type == kCopy;
    Operator op{
        is_copy ? event.tag : fmt::format("{}:{}/{}", event.tag, event.subgraph, event.node),
        event.tag, std::string(is_copy ? kWebGpu : DelegateOf(event.tag).value_or("CPU"))};
    if (is_copy) op.link = Link::kInserted;
    open_.push_back(
        {AddSpan(std::move(op), event, 0), start + event.duration, event.subgraph, false});
  }

  void AddDelegated(const TraceEvent& event) {
    // A delegate with a node of its own reports its operators once, from 0, before that node ends.
    const auto holds_it = [&](const Open& outer) {
      if (outer.subgraph != event.subgraph) return false;
      if (outer.is_call) return true;
      const bool has_reported = outer.span != static_cast<SpanId>(profile_.spans.size() - 1);
      return profile_.operators[profile_.spans[outer.span].op].backend != "CPU" &&
             (event.node > 0 || !has_reported);
    };
    while (!open_.empty() && !holds_it(open_.back())) Close();
    // XNNPACK's own node is not reported.
    std::string backend(kXnnpack);
    std::string name = fmt::format("{}:{}", event.tag, event.node);
    std::int64_t partition = 0;
    if (!open_.empty() && open_.back().is_call) {
      partition = open_.back().partition += event.node == 0 ? 1 : 0;
    } else if (!open_.empty()) {
      backend = profile_.operators[profile_.spans[holder()].op].backend;
    }
    AddSpan({std::move(name), event.tag, std::move(backend)}, event, partition);
    free_from_ += event.duration;
  }

  SpanId holder() const { return open_.empty() ? kNo<SpanId> : open_.back().span; }

  SpanId AddSpan(Operator op, const TraceEvent& event, std::int64_t partition) {
    op.parent = holder() == kNo<SpanId> ? kNo<OpId> : profile_.spans[holder()].op;
    op.branch = static_cast<std::uint32_t>(event.subgraph);
    op.index = static_cast<std::uint32_t>(event.node);
    const auto [known, is_new] =
        ids_.try_emplace({op.parent, event.subgraph, partition, op.name}, OpId{});
    if (is_new) known->second = profile_.operators.Add(std::move(op));
    return profile_.spans.Add({free_from_, event.duration, known->second, {}, run_, holder()});
  }

  Profile profile_;
  std::map<std::tuple<OpId, std::int64_t, std::int64_t, std::string>, OpId> ids_;
  std::vector<Open> open_;
  RunId run_{};
  Nanos free_from_{};
};

}  // namespace

Result<Profile> ProfileOfEvents(const std::vector<TracedRun>& runs) {
  EventBuilder builder;
  for (const TracedRun& run : runs) builder.Add(run);
  Profile profile = std::move(builder).Finish();
  if (std::ranges::any_of(runs, &TracedRun::overflowed)) {
    profile.warnings.push_back({"event_cap",
                                "a run had more events than LiteRT's profiler holds, so the time "
                                "of its later operators is attributed to the loop that ran them"});
  }
  OPMETER_TRY(Validate(profile).WithContext("LiteRT's profile is damaged"));
  return profile;
}

}  // namespace opmeter::tflite
