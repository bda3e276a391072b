#include "formats/kineto/launches.h"

#include <algorithm>
#include <charconv>
#include <tuple>

namespace opmeter::kineto {
namespace {

// Zero, as Kineto itself writes, where there is none.
std::uint64_t CorrelationOf(const trace_json::Event& event) {
  const std::string_view text = event.correlation;
  std::uint64_t id = 0;
  std::from_chars(text.data(), text.data() + text.size(), id);
  return id;
}

}  // namespace

void Launches::AddCall(const trace_json::Event& event, trace_json::Interval time, TrackId track) {
  // ROCm's events have CUDA's categories.
  if (event.name.starts_with("hip")) backend_ = "ROCm";
  if (event.name.starts_with("cu")) backend_ = "CUDA";
  if (event.category == "mtia_runtime") backend_ = "MTIA";
  // In whole microseconds a call can start in the tick in which another operator ends, so its
  // middle says better who made it.
  if (const std::uint64_t id = CorrelationOf(event); id != 0)
    calls_.push_back({id, time.start + time.duration / 2, track,
                      event.name.find("GraphLaunch") != std::string_view::npos});
}

void Launches::AddWork(const trace_json::Event& event, trace_json::Interval time, TrackId track) {
  const KernelNameId name =
      name_index_.Find(event.name, [&] { return names_.Add(trace_json::Unescape(event.name)); });
  kernels_.push_back({time.start, time.duration, name, track});
  correlations_.push_back(CorrelationOf(event));
}

std::vector<std::size_t> Launches::FindLaunches() {
  std::vector<std::size_t> replayed;
  std::ranges::sort(calls_, {}, [](const Call& call) {
    return std::tuple(call.correlation, call.track, call.time);
  });
  for (std::size_t i = 0; i < kernels_.size(); ++i) {
    const auto calls = std::ranges::equal_range(calls_, correlations_[i], {}, &Call::correlation);
    // The ids repeat where the traces of several processes were merged.
    if (calls.empty() || calls.front().track != calls.back().track) continue;
    kernels_[i].launch_track = calls.front().track;
    kernels_[i].launch_time = calls.front().time;
    if (calls.front().replays_graph) replayed.push_back(i);
  }
  return replayed;
}

void Launches::Attach(Profile& profile) && {
  const std::vector<std::size_t> replayed = FindLaunches();
  profile.kernel_names = std::move(names_);
  AttachKernels(profile, kernels_, std::string(backend_));
  for (const Kernel& kernel : profile.kernels) {
    Operator& op = profile.operators[kernel.op];
    if (kernel.launcher == kNo<SpanId> || op.queues_only) continue;
    op.queues_only = true;
    op.backend = backend_;
  }
  WarnOfUnlinkedKernels(profile, std::ranges::count(replayed, kNo<SpanId>, [&](std::size_t i) {
                          return profile.kernels[i].launcher;
                        }));
}

}  // namespace opmeter::kineto
