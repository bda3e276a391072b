#include "formats/onnxruntime/kernel_events.h"

#include <algorithm>

namespace opmeter::onnxruntime {

void KernelEvents::Add(const Event& event, JsonParser& json, Profile& profile) {
  const auto [name, is_new_name] = names_.try_emplace(std::string(event.name));
  if (is_new_name) {
    name->second = profile.kernel_names.Add(json.Unescape(name->first).value_or(name->first));
  }
  const auto [stream, is_new_stream] = streams_.try_emplace(std::string(event.stream));
  if (is_new_stream) stream->second = profile.tracks.Add({"stream " + stream->first});
  by_parent_[std::string(event.parent_name)].push_back(kernels_.size());
  kernels_.push_back({event.start, event.duration, name->second, stream->second});
}

void KernelEvents::Attach(JsonParser& json, Profile& profile) && {
  if (kernels_.empty()) return;
  std::map<std::string, std::vector<const Span*>> calls;
  Table<OpId, std::vector<const Span*>*> calls_of;
  for (const Operator& op : profile.operators) calls_of.Add(&calls[op.name + "_kernel_time"]);
  for (const Span& span : profile.spans) calls_of[span.op]->push_back(&span);

  for (const auto& [parent, kernels] : by_parent_) {
    auto found = calls.find(parent);
    if (found == calls.end()) found = calls.find(json.Unescape(parent).value_or(parent));
    if (found == calls.end()) continue;
    std::vector<const Span*>& spans = found->second;
    std::ranges::sort(spans, {}, &Span::start);
    for (const std::size_t index : kernels) {
      FoundKernel& kernel = kernels_[index];
      const auto after = std::ranges::upper_bound(spans, kernel.start, {}, &Span::start);
      // The two clocks can disagree by enough for a kernel to seem to come before its first launch.
      const Span& launch = **(after == spans.begin() ? after : after - 1);
      kernel.launch_track = launch.track;
      kernel.launch_time = launch.start;
    }
  }
  // Those of a run that was dropped would be added to the last one that was kept.
  if (const std::optional<Nanos> length = profile.runs.back().duration;
      length && std::ranges::count(profile.warnings, "unfinished_run", &Warning::code) > 0) {
    std::erase_if(kernels_, [&](const FoundKernel& kernel) {
      return kernel.start > profile.runs.back().start + *length;
    });
  }
  const auto on_gpu = std::ranges::find_if(profile.operators, &Operator::queues_only);
  AttachKernels(profile, kernels_,
                std::string(on_gpu == profile.operators.end() ? "GPU" : on_gpu->backend));
}

}  // namespace opmeter::onnxruntime
