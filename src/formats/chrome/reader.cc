#include "formats/chrome/reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/profile/timeline.h"
#include "formats/content.h"
#include "formats/trace_json/event_stream.h"
#include "formats/trace_json/flat_event.h"
#include "formats/trace_json/names.h"
#include "formats/trace_json/opening.h"

namespace opmeter::chrome {
namespace {

using trace_json::Event;

// The format lets times be negative, and the profile does not.
void StartAtZeroOrLater(Table<SpanId, Span>& spans) {
  Nanos earliest{};
  for (const Span& span : spans) earliest = std::min(earliest, span.start);
  for (Span& span : spans) span.start -= earliest;
}

void WarnOfOverlaps(Profile& profile) {
  constexpr Nanos kRounding = std::chrono::microseconds(1);
  const auto count = std::ranges::count_if(profile.spans, [&](const Span& span) {
    return span.parent != kNo<SpanId> && span.end() > profile.spans[span.parent].end() + kRounding;
  });
  if (count == 0) return;
  profile.warnings.push_back(
      {"overlapping_events",
       fmt::format("{} events start inside another event on the same thread and end after it, so "
                   "self times on that thread are too low; total times are correct",
                   count)});
}

class Collector {
 public:
  // False if the event is damaged.
  bool Add(const Event& event) {
    if (event.phase == "M") threads_.Describe(event);
    if (event.phase == "X") return AddComplete(event);
    if (event.phase == "B" || event.phase == "E") return AddMark(event);
    return true;
  }

  Profile Finish() && {
    PairMarks();
    profile_.source.format = "chrome";
    profile_.tracks = std::move(threads_).Take();
    StartAtZeroOrLater(profile_.spans);
    ArrangeTimeline(profile_);
    WarnOfOverlaps(profile_);
    return std::move(profile_);
  }

 private:
  struct Mark {
    TrackId track;
    OpId op;  // None for an end, which closes the latest beginning whatever its name.
    Nanos time;
  };

  bool AddComplete(const Event& event) {
    const std::optional<trace_json::Interval> time = IntervalOf(event);
    if (!time || event.name.empty()) return false;
    profile_.spans.Add({time->start, time->duration, OperatorOf(event), threads_.Of(event)});
    return true;
  }

  bool AddMark(const Event& event) {
    const std::optional<Nanos> time = trace_json::ParseMicroseconds(event.start);
    const bool begins = event.phase == "B";
    if (!time || (begins && event.name.empty())) return false;
    marks_.push_back({threads_.Of(event), begins ? OperatorOf(event) : kNo<OpId>, *time});
    return true;
  }

  OpId OperatorOf(const Event& event) {
    key_.assign(event.category).append(1, '"').append(event.name);
    return operators_.Find(key_, [&] {
      return profile_.operators.Add(
          {trace_json::Unescape(event.name), trace_json::Unescape(event.category)});
    });
  }

  // A span is added at its beginning, so that of two with the same times the outer comes first.
  void PairMarks() {
    constexpr Nanos kOpen{-1};
    std::ranges::stable_sort(marks_, {},
                             [](const Mark& mark) { return std::pair(mark.track, mark.time); });
    Table<SpanId, Span>& spans = profile_.spans;
    std::vector<SpanId> open;
    std::size_t unpaired = 0;
    for (const Mark& mark : marks_) {
      if (!open.empty() && spans[open.back()].track != mark.track) open.clear();
      if (mark.op != kNo<OpId>) {
        open.push_back(spans.Add({mark.time, kOpen, mark.op, mark.track}));
      } else if (open.empty()) {
        ++unpaired;
      } else {
        Span& span = spans[open.back()];
        if (mark.time - span.start <= kMaxDuration) span.duration = mark.time - span.start;
        open.pop_back();
      }
    }
    unpaired += std::erase_if(spans, [&](const Span& span) { return span.duration == kOpen; });
    if (unpaired == 0) return;
    profile_.warnings.push_back(
        {"unpaired_events",
         fmt::format(
             "{} begin or end events have no matching end or begin event, and were left out",
             unpaired)});
  }

  Profile profile_;
  std::vector<Mark> marks_;
  trace_json::Threads threads_;
  trace_json::Index<OpId> operators_;
  std::string key_;
};

}  // namespace

bool Recognises(Input& input) { return !trace_json::Opening(input).empty(); }

bool WasExported(Input& input) { return Head(input).starts_with(R"({"writer":"opmeter",)"); }

Result<std::vector<Profile>> Read(Input& input) {
  Collector collector;
  const auto add = [&](const Event& event) { return collector.Add(event); };
  OPMETER_ASSIGN(const trace_json::Losses losses,
                 trace_json::ReadEvents(input, trace_json::SkimEvent, add));
  std::vector<Profile> profiles;
  Profile& profile = profiles.emplace_back(std::move(collector).Finish());
  if (profile.spans.empty()) {
    return trace_json::ExplainEmpty(
        losses,
        "it is a Chrome trace that holds no events with a duration; record complete (X) events, "
        "or begin and end (B, E) pairs");
  }
  trace_json::WarnOfLosses(losses, profile.warnings);
  return profiles;
}

}  // namespace opmeter::chrome
