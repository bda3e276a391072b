#include "formats/onnxruntime/collector.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/profile/timeline.h"
#include "core/profile/work.h"
#include "core/tensor/tensor.h"
#include "formats/onnxruntime/operators.h"
#include "formats/onnxruntime/structure.h"
#include "formats/onnxruntime/work.h"

namespace opmeter::onnxruntime {
namespace {

// The runtime stops recording at a million events, or one more, and leaves no mark in the file.
bool IsAtCap(std::size_t events) { return events == 1'000'000 || events == 1'000'001; }

std::string_view WithoutSuffix(std::string_view text, std::string_view suffix) {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

// A browser's clock steps by 100 µs in a page that is not cross-origin isolated.
void WarnOfCoarseClock(Profile& profile) {
  constexpr Nanos kNearlyAStep = std::chrono::microseconds(90);
  constexpr std::size_t kFewest = 5;
  std::size_t zeros = 0;
  for (const Span& span : profile.spans) {
    if (span.duration > Nanos(0) && span.duration < kNearlyAStep) return;
    zeros += span.duration == Nanos(0) ? 1 : 0;
  }
  if (zeros < std::max(kFewest, profile.spans.size() / 10) || zeros == profile.spans.size()) return;
  profile.warnings.push_back(
      {"coarse_clock", fmt::format("the profiler's clock has a resolution of about 100 µs, and {} "
                                   "of {} calls have a duration of 0, so short operators need many "
                                   "runs; in a browser, make the page cross-origin isolated",
                                   zeros, profile.spans.size())});
}

void WarnOfPartitions(Profile& profile) {
  const auto count = std::ranges::count_if(profile.operators, [](const Operator& op) {
    return IsCompiledPart(op.name, op.type, op.backend);
  });
  if (count == 0) return;
  profile.warnings.push_back(
      {"opaque_partition",
       fmt::format("{} of the operators are whole subgraphs that an execution provider compiled; "
                   "use that provider's own profiler to time the layers inside them",
                   count)});
}

}  // namespace

bool Collector::Add(const Event& event) {
  if (!event.category.empty()) ++events_;
  if (event.category == "Node") {
    // Up to 1.19 each node also has "_fence_before" and "_fence_after" events, which do no work.
    const std::string_view name = WithoutSuffix(event.name, "_kernel_time");
    if (name.size() == event.name.size()) return true;
    const Call& call = CallOf(event, name);
    const TrackId track = TrackOf(event);
    profile_.spans.Add({.start = event.start,
                        .duration = event.duration,
                        .op = call.op,
                        .track = track,
                        .shape = call.number});
    if (event.has_no_output()) calls_without_output_.emplace(track, event.start);
  } else if (event.category == "Session") {
    if (event.name == "model_run") profile_.runs.Add({event.start, event.duration, TrackOf(event)});
    if (event.name == "session_initialization") saw_load_ = true;
  } else if (event.category == "Kernel") {
    // Older runtimes name no parent, and write each kernel after the node that launched it.
    const bool follows_node =
        event.parent_name.empty() && last_call_ != nullptr && event.type == last_call_->type;
    kernels_.Add(event,
                 follows_node ? last_call_->name : WithoutSuffix(event.parent_name, "_kernel_time"),
                 json_, profile_);
  } else if (!event.category.empty() &&
             (event.category != "Api" || !kernels_.AddProgram(event, json_, profile_))) {
    unknown_.Add(event.category);
  }
  return true;
}

TrackId Collector::TrackOf(const Event& event) {
  if (last_track_ == tracks_.end() || last_track_->first.second != event.thread ||
      last_track_->first.first != event.process) {
    const auto [place, is_new] =
        tracks_.try_emplace({std::string(event.process), std::string(event.thread)});
    if (is_new) place->second = profile_.tracks.Add({fmt::format("thread {}", event.thread)});
    last_track_ = place;
  }
  return last_track_->second;
}

const Collector::Call& Collector::CallOf(const Event& event, std::string_view name) {
  Call* call = last_call_ == nullptr ? nullptr : last_call_->next;
  if (call == nullptr || call->name != name || call->input_shapes != event.input_shapes ||
      call->node_index != event.node_index || call->type != event.type ||
      call->provider != event.provider || call->output_shapes != event.output_shapes) {
    call = &LookUpCall(event, name);
    if (last_call_ != nullptr) last_call_->next = call;
  }
  last_call_ = call;
  return *call;
}

Collector::Call& Collector::LookUpCall(const Event& event, std::string_view name) {
  std::string key;
  for (const std::string_view part : {name, event.type, event.provider, event.node_index}) {
    key.append(part).push_back('\0');
  }
  const auto [call, is_new_call] = calls_.try_emplace(
      std::string(key).append(event.input_shapes).append(1, '\0').append(event.output_shapes));
  if (is_new_call) {
    const auto [op, is_new] = operators_.try_emplace(key);
    if (is_new) op->second = OperatorOf(event, name);
    using std::string;
    call->second = {string(name),
                    string(event.type),
                    string(event.provider),
                    string(event.node_index),
                    string(event.input_shapes),
                    string(event.output_shapes),
                    op->second,
                    numbered_calls_.Add(&call->second)};
  }
  return call->second;
}

OpId Collector::OperatorOf(const Event& event, std::string_view name) {
  Operator op{std::string(name), std::string(event.type),
              std::string(WithoutSuffix(event.provider, "ExecutionProvider"))};
  op.queues_only = OnlyQueues(op.backend);
  if (IsRuntimesOwn(op.type)) op.link = Link::kInserted;
  const std::string_view digits = event.node_index;
  if (std::uint32_t index = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), index).ec == std::errc()) {
    op.index = index;
  }
  return profile_.operators.Add(std::move(op));
}

ShapeId Collector::ShapeOf(const std::vector<Operand>& inputs) {
  std::string text;
  for (const Operand& input : inputs) text += (text.empty() ? "" : ", ") + FormatShape(input.shape);
  const auto [place, is_new] = shapes_.try_emplace(text);
  if (is_new) place->second = profile_.shapes.Add(std::move(text));
  return place->second;
}

Operands Collector::OperandsOf(const Call& call) {
  std::optional<std::vector<Operand>> inputs = json_.ReadOperands(call.input_shapes);
  if (!inputs) return {};
  Operands operands{ShapeOf(*inputs), std::move(*inputs),
                    json_.ReadOperands(call.output_shapes).value_or(std::vector<Operand>())};
  work::CountOnnx(call.type, {}, operands);
  return operands;
}

// Only now is it known which operators of different subgraphs have shared a name.
void Collector::AddOperands() {
  struct Latest {
    OpId op = kNo<OpId>;
    ShapeId shape{};
  };
  Table<ShapeId, Latest> latest(numbered_calls_.size());
  std::map<std::pair<OpId, ShapeId>, ShapeId> shapes;  // By the call's number.
  work::OperandsIndex index(profile_.operators);
  for (Span& span : profile_.spans) {
    Latest& known = latest[span.shape];
    if (known.op != span.op) {
      const auto [place, is_new] = shapes.try_emplace({span.op, span.shape});
      if (is_new) {
        Operands operands = OperandsOf(*numbered_calls_[span.shape]);
        place->second = operands.shape;
        // A call that failed has no outputs.
        if (!operands.outputs.empty()) index.Add(span.op, std::move(operands));
      }
      known = {span.op, place->second};
    }
    span.shape = known.shape;
  }
}

// Newer runtimes escape names and older ones do not, and the file does not give its version. One
// name that is not valid JSON shows that none is escaped.
void Collector::DecodeNames() {
  Table<OpId, std::string> decoded;
  for (const Operator& op : profile_.operators) {
    std::optional<std::string> name = json_.Unescape(op.name);
    if (!name) {
      profile_.warnings.push_back({"unescaped_names",
                                   "the runtime wrote names without escaping them, so the file is "
                                   "not valid JSON; the names were read literally"});
      return;
    }
    decoded.push_back(std::move(*name));
  }
  for (const OpId id : decoded.ids()) profile_.operators[id].name = std::move(decoded[id]);
}

Profile Collector::Finish(bool lost_events) && {
  profile_.source.format = "onnxruntime";
  profile_.source.process = tracks_.begin()->first.first;
  if (!saw_load_ && profile_.runs.size() == 1) profile_.part = Part::kSample;
  DecodeNames();
  if (IsAtCap(events_) || IsAtCap(events_ - kernels_.size())) {
    profile_.warnings.push_back({"event_cap",
                                 "the runtime stopped recording at its cap of 1,000,000 events, so "
                                 "later runs are missing"});
  }
  if (profile_.runs.empty()) {
    profile_.warnings.push_back(
        {"unfinished_run",
         "no run ends in this file, so its operators may cover only part of a run"});
  }
  ArrangeTimeline(profile_);
  if (profile_.spans.empty()) {
    profile_.warnings.push_back({"no_operators", "no operator ran in any finished run"});
  }
  SeparateSubgraphs(profile_);
  AddOperands();
  MarkFailedRuns(profile_, calls_without_output_, lost_events);
  WarnOfPartitions(profile_);
  WarnOfCoarseClock(profile_);
  unknown_.Warn(profile_.warnings);
  std::move(kernels_).Attach(json_, profile_);
  return std::move(profile_);
}

}  // namespace opmeter::onnxruntime
