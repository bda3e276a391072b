#include "formats/executorch/blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "core/profile/timeline.h"

namespace opmeter::executorch {
namespace {

constexpr std::string_view kOperatorCall = "OPERATOR_CALL";
constexpr std::string_view kDelegateCall = "DELEGATE_CALL";
constexpr std::string_view kKernelPrefix = "native_call_";

struct Interval {
  Nanos start{};
  Nanos end{};

  bool Holds(const Interval& other) const { return start <= other.start && other.end <= end; }
};

// A chain, and an instruction in it.
using Place = std::pair<std::int32_t, std::int32_t>;

struct DelegateEvent {
  std::string name;
  Interval time;
};

// One execution of an instruction.
struct Call {
  Place place;
  std::string_view name;
  Interval time;
  std::vector<DelegateEvent> inner;
};

struct Execution {
  std::optional<Interval> time;
  std::vector<Call> calls;
};

// Counts of the records that were left out, for the warnings.
struct Losses {
  std::size_t damaged = 0;
  std::size_t delegate_events = 0;
  std::size_t unfinished_runs = 0;
};

// Any number of events can share one text, so the work for each must have a bound.
std::string_view TextOf(const flatbuffers::String* text) {
  constexpr std::size_t kLongest = 512;
  return text == nullptr ? std::string_view() : text->string_view().substr(0, kLongest);
}

std::optional<Interval> TimeOf(const stored::Timing& event) {
  if (event.start() > event.end() || std::cmp_greater(event.end(), kMaxTimestamp.count()) ||
      std::cmp_greater(event.end() - event.start(), kMaxDuration.count())) {
    return std::nullopt;
  }
  return Interval{Nanos(event.start()), Nanos(event.end())};
}

// Events are written as they end, so those inside a call come just before it.
class BlockReader {
 public:
  explicit BlockReader(Losses& losses) : losses_(losses) {}

  Execution Read(const stored::Block& block) && {
    for (const stored::Event* event : *block.events()) {
      if (event->timing() != nullptr) Add(*event->timing());
    }
    losses_.delegate_events += waiting_.size();
    return std::move(execution_);
  }

 private:
  void Add(const stored::Timing& event) {
    const std::optional<Interval> time = TimeOf(event);
    const std::string_view name = TextOf(event.name());
    const Place place{event.chain(), event.instruction()};
    if (!time) {
      ++losses_.damaged;
    } else if (event.delegate_name() != nullptr) {
      waiting_.push_back({std::string(TextOf(event.delegate_name())), *time});
    } else if (event.delegate_number() != -1) {
      waiting_.push_back({fmt::format("delegate event #{}", event.delegate_number()), *time});
    } else if (name == "Method::execute") {
      execution_.time = time;
    } else if (name == kDelegateCall) {
      execution_.calls.push_back({place, name, *time, std::exchange(waiting_, {})});
    } else if (name == kOperatorCall) {
      AddOperator({place, name, *time});
    } else if (name.starts_with(kKernelPrefix)) {
      AddOperator({place, name.substr(kKernelPrefix.size()), *time});
    }
  }

  // The kernel's event has the name, and the OPERATOR_CALL around it has the whole time.
  void AddOperator(Call call) {
    std::vector<Call>& calls = execution_.calls;
    while (!calls.empty() && calls.back().place == call.place &&
           call.time.Holds(calls.back().time)) {
      if (call.name == kOperatorCall) call.name = calls.back().name;
      calls.pop_back();
    }
    calls.push_back(std::move(call));
  }

  Losses& losses_;
  Execution execution_;
  std::vector<DelegateEvent> waiting_;
};

// Keeps the events that nest in the call and in each other. A delegate may use another clock or
// count cycles, and then its events are no share of the call's time.
std::vector<DelegateEvent> EventsThatFit(Call& call) {
  std::ranges::stable_sort(call.inner, {}, [](const DelegateEvent& event) {
    return std::pair(event.time.start, -event.time.end);
  });
  std::vector<DelegateEvent> kept;
  std::vector<Interval> open{call.time};
  for (DelegateEvent& event : call.inner) {
    while (open.size() > 1 && open.back().end <= event.time.start) open.pop_back();
    if (!open.back().Holds(event.time)) continue;
    open.push_back(event.time);
    kept.push_back(std::move(event));
  }
  return kept;
}

class Builder {
 public:
  void AddBlock(const stored::Block& block) {
    Execution execution = BlockReader(losses_).Read(block);
    if (!execution.time) {
      ++losses_.unfinished_runs;
      return;
    }
    const Interval whole = *execution.time;
    profile_.runs.Add({.start = whole.start, .duration = whole.end - whole.start});
    for (Call& call : execution.calls) {
      if (whole.Holds(call.time)) {
        AddCall(call);
      } else {
        ++losses_.damaged;
      }
    }
  }

  Result<Profile> Finish() && {
    if (profile_.runs.empty()) {
      return BadInput(
          "it is an ETDump with no finished run; call Method::execute() before writing it, in a "
          "runtime built with EXECUTORCH_ENABLE_EVENT_TRACER");
    }
    if (profile_.spans.empty()) {
      return BadInput(
          "it is an ETDump with no operator times; set the tracer's profiling level to "
          "kProfileAllEvents");
    }
    profile_.tracks.Add({"main"});
    AddWarnings();
    ArrangeTimeline(profile_);
    return std::move(profile_);
  }

 private:
  void AddCall(Call& call) {
    const bool is_delegate = call.name == kDelegateCall;
    const char* backend = is_delegate ? "delegate" : "CPU";
    const std::string_view type = call.name.substr(0, call.name.find('.'));
    const OpId op = OperatorFor(call.place, {std::string(call.name), std::string(type), backend});
    AddSpan(op, call.time);
    if (names_.try_emplace(call.place, call.name).first->second != call.name) mixed_ = true;

    const std::vector<DelegateEvent> events = EventsThatFit(call);
    losses_.delegate_events += call.inner.size() - events.size();
    for (const auto& [name, time] : events) {
      // XNNPACK numbers the events of one type, as in "Add (ND, F32) #2".
      AddSpan(OperatorFor(call.place, {.name = name,
                                       .type = name.substr(0, name.rfind(" #")),
                                       .backend = backend,
                                       .parent = op}),
              time);
    }
  }

  void AddSpan(OpId op, const Interval& time) {
    profile_.spans.Add({time.start, time.end - time.start, op});
  }

  OpId OperatorFor(const Place& place, Operator op) {
    const auto [found, is_new] = operators_.try_emplace({place, op.parent, op.name});
    if (is_new) {
      const auto [chain, instruction] = place;
      op.name +=
          chain == 0 ? fmt::format("@{}", instruction) : fmt::format("@{}:{}", chain, instruction);
      found->second = profile_.operators.Add(std::move(op));
    }
    return found->second;
  }

  void AddWarnings() {
    const auto warn_of = [&](std::size_t count, const char* code, const char* what) {
      if (count > 0) profile_.warnings.push_back({code, fmt::format("{} {}", count, what)});
    };
    profile_.warnings.push_back(
        {"assumed_time_unit",
         "an ETDump does not give its unit of time, so nanoseconds are assumed; if the device "
         "counts cycles or other ticks, only the percentages are correct"});
    if (mixed_) {
      profile_.warnings.push_back({"several_methods",
                                   "the runs are of different methods, which are averaged "
                                   "together; record each method in a separate ETDump"});
    }
    warn_of(losses_.unfinished_runs, "unfinished_run", "runs did not finish, and were left out");
    warn_of(losses_.delegate_events, "delegate_events_left_out",
            "delegate events do not fit within the duration of their DELEGATE_CALL, and were left "
            "out; their time is counted as the DELEGATE_CALL's");
    warn_of(losses_.damaged, "bad_records", "damaged records were left out");
  }

  Profile profile_{.source = {.format = "executorch"}};
  std::map<std::tuple<Place, OpId, std::string>, OpId> operators_;
  std::map<Place, std::string_view> names_;
  bool mixed_ = false;  // Whether two operators were seen at one place.
  Losses losses_;
};

}  // namespace

Result<Profile> ProfileOf(const stored::Dump& dump) {
  Builder builder;
  if (dump.blocks() != nullptr) {
    for (const stored::Block* block : *dump.blocks()) {
      if (TextOf(block->name()) == "Execute" && block->events() != nullptr)
        builder.AddBlock(*block);
    }
  }
  return std::move(builder).Finish();
}

}  // namespace opmeter::executorch
