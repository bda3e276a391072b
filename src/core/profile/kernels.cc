#include "core/profile/kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace opmeter {
namespace {

SpanId SpanOpenAt(const Table<SpanId, Span>& spans, TrackId track, Nanos time) {
  const auto place = [](const Span& span) { return std::pair(span.track, span.start); };
  const auto after = std::ranges::upper_bound(spans, std::pair(track, time), {}, place);
  if (after == spans.begin() || (after - 1)->track != track) return kNo<SpanId>;
  auto id = static_cast<SpanId>(after - 1 - spans.begin());
  while (id != kNo<SpanId> && spans[id].end() < time) id = spans[id].parent;
  return id;
}

RunId RunBegunBy(const Table<RunId, Run>& runs, Nanos time) {
  const auto begun = std::ranges::upper_bound(runs, time, {}, &Run::start) - runs.begin();
  return static_cast<RunId>(std::max<std::ptrdiff_t>(begun - 1, 0));
}

}  // namespace

void AttachKernels(Profile& profile, const std::vector<FoundKernel>& kernels,
                   const std::string& backend) {
  if (kernels.empty()) return;
  if (profile.runs.empty())
    profile.runs.Add({.start = kernels[0].start, .track = kernels[0].track});
  Table<KernelNameId, OpId> own(profile.kernel_names.size(), kNo<OpId>);
  profile.kernels.reserve(kernels.size());
  for (const FoundKernel& found : kernels) {
    const bool has_launch = found.launch_track != kNo<TrackId>;
    Kernel kernel{
        found.start, found.duration,
        found.name,  found.op,
        found.track, RunBegunBy(profile.runs, has_launch ? found.launch_time : found.start)};
    if (has_launch)
      kernel.launcher = SpanOpenAt(profile.spans, found.launch_track, found.launch_time);
    if (kernel.launcher != kNo<SpanId>) {
      kernel.op = profile.spans[kernel.launcher].op;
      kernel.run = profile.spans[kernel.launcher].run;
    } else if (kernel.op == kNo<OpId>) {
      OpId& op = own[found.name];
      if (op == kNo<OpId>)
        op = profile.operators.Add(
            {profile.kernel_names[found.name], std::string(kKernelType), backend});
      kernel.op = op;
    }
    profile.kernels.push_back(kernel);
  }
}

void WarnOfUnlinkedKernels(Profile& profile, std::size_t replayed) {
  const auto unlinked = std::ranges::count(profile.kernels, kNo<SpanId>, &Kernel::launcher) -
                        static_cast<std::ptrdiff_t>(replayed);
  if (unlinked == 0) return;
  profile.warnings.push_back(
      {"unlinked_kernels",
       fmt::format("{} of {} kernels and copies were not launched by any operator in the trace; "
                   "each is listed by its own name, in the last run that started before it",
                   unlinked, profile.kernels.size())});
}

}  // namespace opmeter
