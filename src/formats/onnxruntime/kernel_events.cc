#include "formats/onnxruntime/kernel_events.h"

#include <algorithm>

namespace opmeter::onnxruntime {
namespace {

void Launch(FoundKernel& kernel, const Span& call) {
  kernel.launch_track = call.track;
  kernel.launch_time = call.start;
}

}  // namespace

void KernelEvents::Add(const Event& event, std::string_view node, JsonParser& json,
                       Profile& profile) {
  const auto [name, is_new_name] = names_.try_emplace(std::string(event.name));
  if (is_new_name) {
    name->second = profile.kernel_names.Add(json.Unescape(name->first).value_or(name->first));
  }
  const auto [stream, is_new_stream] = streams_.try_emplace(std::string(event.stream));
  if (is_new_stream) stream->second = profile.tracks.Add({"stream " + stream->first});
  by_node_[std::string(node)].push_back(kernels_.size());
  kernels_.push_back({event.start, event.duration, name->second, stream->second});
}

bool KernelEvents::AddProgram(const Event& event, JsonParser& json, Profile& profile) {
  const std::size_t last = event.name.rfind('&');
  const std::size_t first = last == event.name.npos ? last : event.name.substr(0, last).rfind('&');
  if (first == event.name.npos) return false;
  has_own_clock_ = true;
  Add({.name = event.name.substr(last + 1),
       .start = event.start,
       .duration = event.duration,
       .stream = "0"},
      event.name.substr(0, first), json, profile);
  return true;
}

void KernelEvents::LaunchByTime(const std::vector<std::size_t>& kernels, const Calls& calls) {
  for (const std::size_t index : kernels) {
    const auto after = std::ranges::upper_bound(calls, kernels_[index].start, {}, &Span::start);
    // The two clocks can disagree by enough for a kernel to seem to come before its first launch.
    Launch(kernels_[index], **(after == calls.begin() ? after : after - 1));
  }
}

// Kernels of one node that are next to each other are of one call, unless that leaves calls over.
void KernelEvents::LaunchByOrder(const std::vector<std::size_t>& kernels, const Calls& calls) {
  std::vector<std::size_t> launches(kernels.size());
  for (std::size_t i = 1; i < kernels.size(); ++i)
    launches[i] = launches[i - 1] + (kernels[i] == kernels[i - 1] + 1 ? 0 : 1);
  const bool are_apart = launches.back() + 1 >= calls.size();
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const std::size_t call = are_apart ? launches[i] : i * calls.size() / kernels.size();
    if (call < calls.size()) Launch(kernels_[kernels[i]], *calls[call]);
  }
}

// By the least that puts each kernel after its launch.
void KernelEvents::MoveOntoHostClock() {
  std::optional<Nanos> shift;
  for (const FoundKernel& kernel : kernels_) {
    if (kernel.launch_track != kNo<TrackId>)
      shift = std::max(shift, std::optional(kernel.launch_time - kernel.start));
  }
  for (FoundKernel& kernel : kernels_)
    kernel.start = std::clamp(kernel.start + shift.value_or(Nanos(0)), Nanos(0), kMaxTimestamp);
}

void KernelEvents::Attach(JsonParser& json, Profile& profile) && {
  if (kernels_.empty()) return;
  std::map<std::string, std::vector<const Span*>> calls;
  Table<OpId, std::vector<const Span*>*> calls_of;
  for (const Operator& op : profile.operators) calls_of.Add(&calls[op.name]);
  for (const Span& span : profile.spans) calls_of[span.op]->push_back(&span);

  for (const auto& [node, kernels] : by_node_) {
    auto found = calls.find(node);
    if (found == calls.end()) found = calls.find(json.Unescape(node).value_or(node));
    if (found == calls.end() || found->second.empty()) continue;
    std::ranges::sort(found->second, {}, &Span::start);
    if (has_own_clock_) {
      LaunchByOrder(kernels, found->second);
    } else {
      LaunchByTime(kernels, found->second);
    }
  }
  if (has_own_clock_) MoveOntoHostClock();
  // The kernels of a run that was dropped would be added to the last run that was kept.
  if (const std::optional<Nanos> length = profile.runs.back().duration;
      length && std::ranges::count(profile.warnings, "unfinished_run", &Warning::code) > 0) {
    std::erase_if(kernels_, [&](const FoundKernel& kernel) {
      return kernel.start > profile.runs.back().start + *length;
    });
  }
  const auto on_gpu = std::ranges::find_if(profile.operators, &Operator::queues_only);
  AttachKernels(profile, kernels_,
                std::string(on_gpu == profile.operators.end() ? "GPU" : on_gpu->backend));
  WarnOfUnlinkedKernels(profile);
}

}  // namespace opmeter::onnxruntime
