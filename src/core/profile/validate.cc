#include "core/profile/validate.h"

#include <algorithm>
#include <cmath>

namespace opmeter {
namespace {

bool IsDuration(Nanos time) { return time >= Nanos(0) && time <= kMaxDuration; }
bool IsTimestamp(Nanos time) { return time >= Nanos(0) && time <= kMaxTimestamp; }

// Written so that a NaN fails.
bool IsAmount(double amount) { return amount >= 0 && amount <= 1e30; }

bool IsValid(const Step& step) {
  const auto is_count = [](std::int64_t count) { return count >= 0 && count <= INT64_MAX / 2; };
  return is_count(step.context.value_or(0)) && is_count(step.tokens) && IsAmount(step.tokens_a_run);
}

bool IsValid(const Measurement& measured) {
  const Calibration& calibration = measured.calibration;
  const auto single = {measured.load,
                       measured.first_run,
                       measured.cpu_per_run,
                       calibration.empty_run,
                       calibration.idle_op,
                       calibration.idle_op_as_profiled,
                       calibration.first_op_extra,
                       measured.on_one_thread.value_or(Nanos(0))};
  return !measured.latencies.empty() && std::ranges::all_of(single, IsDuration) &&
         std::ranges::all_of(measured.latencies, IsDuration) &&
         std::ranges::all_of(measured.reference_latencies, IsDuration) &&
         std::ranges::all_of(measured.cases,
                             [](const ProfiledCase& one) {
                               return one.time_share >= 0 && one.time_share <= 1 &&
                                      one.run_share > 0 && one.run_share <= 1 && one.runs > 0 &&
                                      std::ranges::all_of(one.reference_latencies, IsDuration);
                             }) &&
         (!measured.memory || opmeter::IsValid(*measured.memory)) &&
         (!measured.roof || opmeter::IsValid(*measured.roof)) &&
         (!measured.conditions || opmeter::IsValid(*measured.conditions));
}

bool IsValid(const Profile& profile, OpId id) {
  const Operator& op = profile.operators[id];
  const bool needs_nodes = op.link == Link::kLinked || op.link == Link::kAmbiguous;
  const auto is_valid = [&](const Operands& operands) {
    const Work work = operands.work.value_or(Work());
    return (operands.shape == kNo<ShapeId> || profile.shapes.Has(operands.shape)) &&
           IsAmount(work.flops) && IsAmount(work.bytes);
  };
  return std::ranges::all_of(op.operands, is_valid) &&
         IsDuration(op.on_one_thread.value_or(Nanos(0))) &&
         (op.parent == kNo<OpId> || op.parent < id) && needs_nodes != op.source_nodes.empty() &&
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

bool IsValid(const Profile& profile, const Kernel& kernel) {
  return IsTimestamp(kernel.start) && IsDuration(kernel.duration) &&
         profile.kernel_names.Has(kernel.name) && profile.operators.Has(kernel.op) &&
         profile.tracks.Has(kernel.track) && profile.runs.Has(kernel.run) &&
         (kernel.launcher == kNo<SpanId> || profile.spans.Has(kernel.launcher));
}

bool IsValid(const Profile& profile, const StepStat& row) {
  constexpr std::int64_t kMostMemory = std::int64_t{1} << 48;
  return profile.runs.Has(row.run) && row.start >= -kMaxDuration && row.start <= kMaxDuration &&
         IsDuration(row.duration) && row.memory_bytes >= -kMostMemory &&
         row.memory_bytes <= kMostMemory;
}

bool IsValid(const Profile& profile, const Aggregates& aggregates) {
  // Written so that a NaN fails.
  const auto is_mean = [](MeanNanos time) { return time.count() >= 0 && time <= kMaxDuration; };
  const auto is_time = [&](const OperatorTime& op) {
    return op.calls >= 0 && op.calls <= kMaxSpans && is_mean(op.self) && is_mean(op.total) &&
           is_mean(op.device.value_or(MeanNanos()));
  };
  const auto& [first, mean, median, p90, p99, max] = aggregates.latency;
  const auto figures = {first, mean, median, p90, p99, max};
  return profile.runs.empty() && (!profile.measurement || profile.operators.empty()) &&
         aggregates.times.size() == profile.operators.size() &&
         std::ranges::all_of(aggregates.times, is_time) &&
         std::ranges::all_of(figures,
                             [](auto time) { return IsDuration(time.value_or(Nanos(0))); });
}

}  // namespace

bool IsValid(const Roof& roof) {
  const auto is_rate = [](const auto& row) { return row.second >= 1 && IsAmount(row.second); };
  return roof.threads > 0 && std::ranges::all_of(roof.flops_per_second, is_rate) &&
         !roof.bytes_per_second.empty() && std::ranges::all_of(roof.bytes_per_second, is_rate);
}

bool IsValid(const Conditions& conditions) {
  const auto times = {conditions.wall, conditions.throttled, conditions.queued, conditions.stolen};
  return conditions.usable_cores > 0 && IsAmount(conditions.core_quota.value_or(0)) &&
         std::ranges::all_of(times, IsTimestamp);
}

bool IsValid(const MemoryProfile& memory) {
  constexpr std::uint64_t kMost = std::uint64_t{1} << 56;
  return std::max({memory.load_peak, memory.run_peak, memory.code, memory.mapped_model,
                   memory.held_for_runs, memory.weight_copies, memory.needed_by_runs,
                   memory.runtime_heap, memory.weights, memory.cache,
                   memory.activations ? memory.activations->peak.bytes : 0}) <= kMost;
}

bool IsValid(const ProcessorState& processor) {
  constexpr double kFarBeyond = 1000;
  return std::abs(processor.celsius.value_or(0)) < kFarBeyond;
}

Status Validate(const Profile& profile) {
  const auto valid = [&](const auto& row) { return IsValid(profile, row); };
  if (profile.aggregates ? !valid(*profile.aggregates) : profile.runs.empty())
    return BadInput("its runs or their times are invalid");
  if (!std::ranges::all_of(profile.kernels, valid)) return BadInput("a kernel is invalid");
  if (!std::ranges::all_of(profile.step_stats, valid))
    return BadInput("a row of its step stats is invalid");
  if (!std::ranges::all_of(profile.operators.ids(), valid))
    return BadInput("an operator is invalid");
  if (!std::ranges::all_of(profile.runs.ids(), valid)) return BadInput("a run is invalid");
  if (!std::ranges::all_of(profile.spans.ids(), valid)) return BadInput("a span is invalid");
  if (profile.measurement && !IsValid(*profile.measurement))
    return BadInput("a latency is invalid");
  if (!IsValid(profile.source.step.value_or(Step()))) return BadInput("its phase is invalid");
  if (!IsValid(profile.source.processor)) return BadInput("its temperature is invalid");
  return {};
}

}  // namespace opmeter
