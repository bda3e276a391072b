#include "runtimes/litert/app/samples.h"

#include <array>

#include "runtimes/litert/app/names.h"

namespace opmeter::hooks::tflite {
namespace {

using litert::abi::Event;
using wire::Word;

// Events come in the order in which they began, in whole microseconds, which cannot always say what
// holds what. A node lies in the latest call of its subgraph, and a call in the latest node that
// has not ended before it. A delegate's operators have no start, and are laid end to end.
class Walk {
 public:
  Walk(recorder::Recording& recording, const recorder::RunContext& run, Word start, Word first_us)
      : recording_(recording), run_(run), start_(start), first_us_(first_us), free_from_(start) {}

  void Add(const Event& event) {
    if (event.type == OPMETER_EVENT_DELEGATE_OPERATOR ||
        event.type == OPMETER_EVENT_DELEGATE_PROFILED_OPERATOR) {
      AddDelegated(event);
      return;
    }
    const bool is_call = event.type == OPMETER_EVENT_DEFAULT && OrEmpty(event.tag) == "Invoke";
    if (!is_call && event.type != OPMETER_EVENT_OPERATOR) return;
    CloseUntil([&](const Open& outer) {
      const bool is_same = outer.event->subgraph == event.subgraph;
      if (!is_call) return outer.is_call && is_same;
      return !outer.is_call && !is_same &&
             event.start_us < outer.event->start_us + outer.event->duration_us;
    });
    free_from_ = std::max(free_from_, StartOf(event));
    if (depth_ < open_.size()) open_[depth_++] = {&event, is_call, recorder::this_thread.covered};
  }

  void CloseUntil(auto holds_it) {
    for (; depth_ > 0 && !holds_it(open_[depth_ - 1]); --depth_) {
      const Open& last = open_[depth_ - 1];
      if (last.is_call) continue;
      const Event& event = *last.event;
      recorder::AddFinished(
          recording_, NodeEvent(recording_, run_, OrEmpty(event.tag), {event.node, event.subgraph}),
          StartOf(event), Ticks(event.duration_us), last.covered_before);
      free_from_ = std::max(free_from_, StartOf(event) + Ticks(event.duration_us));
    }
  }

 private:
  struct Open {
    const Event* event;
    bool is_call;
    Word covered_before;
    std::uint32_t partitions;
  };

  Word Ticks(Word microseconds) const { return recording_.ticker.ToTicks(microseconds * 1000); }
  Word StartOf(const Event& event) const {
    return start_ + Ticks(std::max(event.start_us, first_us_) - first_us_);
  }

  void AddDelegated(const Event& event) {
    CloseUntil([&](const Open& outer) {
      return outer.event->subgraph == event.subgraph &&
             (outer.is_call ||
              OrEmpty(outer.event->tag).find("Delegate") != std::string_view::npos);
    });
    const std::uint32_t partition =
        depth_ == 0 ? 0 : open_[depth_ - 1].partitions += event.node == 0 ? 1 : 0;
    const Word ticks = Ticks(event.duration_us);
    recorder::AddFinished(recording_,
                          DelegatedEvent(recording_, run_, OrEmpty(event.tag),
                                         {event.node, event.subgraph}, partition),
                          free_from_, ticks, recorder::this_thread.covered);
    free_from_ += ticks;
  }

  recorder::Recording& recording_;
  const recorder::RunContext& run_;
  Word start_;
  Word first_us_;
  Word free_from_;
  std::array<Open, 64> open_{};
  std::size_t depth_ = 0;
};

}  // namespace

void RecordSample(recorder::Recording& recording, const recorder::RunContext& run, Word start,
                  std::span<const Event> events) {
  if (events.empty()) return;
  Walk walk(recording, run, start, events[0].start_us);
  for (const Event& event : events) walk.Add(event);
  walk.CloseUntil([](const auto& /*outer*/) { return false; });
}

}  // namespace opmeter::hooks::tflite
