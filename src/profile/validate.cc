#include "profile/validate.h"

#include <algorithm>

namespace opmeter {
namespace {

bool IsDuration(Nanos time) { return time >= Nanos(0) && time <= kMaxDuration; }
bool IsTimestamp(Nanos time) { return time >= Nanos(0) && time <= kMaxTimestamp; }

bool IsValid(const Measurement& measured) {
  const Calibration& calibration = measured.calibration;
  const auto single = {measured.load,
                       measured.first_run,
                       measured.cpu_per_run,
                       calibration.empty_run,
                       calibration.idle_op,
                       calibration.idle_op_as_profiled,
                       calibration.first_op_extra};
  return !measured.latencies.empty() && std::ranges::all_of(single, IsDuration) &&
         std::ranges::all_of(measured.latencies, IsDuration) &&
         std::ranges::all_of(measured.reference_latencies, IsDuration);
}

bool IsValid(const Profile& profile, OpId id) {
  const Operator& op = profile.operators[id];
  const bool needs_nodes = op.link == Link::kLinked || op.link == Link::kAmbiguous;
  return (op.parent == kNo<OpId> || op.parent < id) && needs_nodes != op.source_nodes.empty() &&
         std::ranges::all_of(op.source_nodes,
                             [&](SourceNodeId node) { return profile.source_nodes.Has(node); });
}

bool IsValid(const Profile& profile, RunId id) {
  const Run& run = profile.runs[id];
  return IsTimestamp(run.start) && IsDuration(run.duration.value_or(Nanos(0))) &&
         profile.tracks.Has(run.track);
}

bool IsValid(const Profile& profile, SpanId id) {
  const Span& span = profile.spans[id];
  return IsTimestamp(span.start) && IsDuration(span.duration) && profile.operators.Has(span.op) &&
         profile.tracks.Has(span.track) && profile.runs.Has(span.run) &&
         (span.parent == kNo<SpanId> || span.parent < id) &&
         (span.shape == kNo<ShapeId> || profile.shapes.Has(span.shape));
}

}  // namespace

Status Validate(const Profile& profile) {
  const auto valid = [&](auto id) { return IsValid(profile, id); };
  if (profile.runs.empty()) return BadInput("it has no runs");
  if (!std::ranges::all_of(profile.operators.ids(), valid))
    return BadInput("an operator is invalid");
  if (!std::ranges::all_of(profile.runs.ids(), valid)) return BadInput("a run is invalid");
  if (!std::ranges::all_of(profile.spans.ids(), valid)) return BadInput("a span is invalid");
  if (profile.measurement && !IsValid(*profile.measurement))
    return BadInput("a latency is invalid");
  return {};
}

}  // namespace opmeter
