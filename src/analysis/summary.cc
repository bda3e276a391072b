#include "analysis/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/blocks.h"
#include "analysis/correction.h"
#include "analysis/family.h"
#include "analysis/findings/findings.h"
#include "analysis/generation.h"
#include "analysis/groups.h"
#include "analysis/latency.h"
#include "analysis/memory.h"
#include "analysis/names.h"
#include "analysis/operator_times.h"
#include "analysis/partitions.h"
#include "analysis/roofline/roofline.h"
#include "analysis/summary_warnings.h"
#include "analysis/traffic.h"
#include "core/profile/kernels.h"
#include "core/profile/recorded.h"
#include "core/profile/words.h"

namespace opmeter {
namespace {

using std::chrono::round;

double Share(Nanos part, Nanos whole) { return whole > Nanos(0) ? MeanNanos(part) / whole : 0; }

Result<std::vector<RunId>> ChooseRuns(const Profile& profile, const SummaryOptions& options,
                                      Summary& summary) {
  const std::uint64_t total = profile.runs.size();
  const std::uint64_t good = std::ranges::count(profile.runs, false, &Run::failed);
  // The default never gives up the only run that finished.
  const bool spare = total > 1 && (good != 1 || profile.runs.front().failed);
  const std::uint64_t warmup =
      profile.is_measurement() ? 0 : options.warmup.value_or(spare ? 1 : 0);
  if (warmup >= total) {
    return BadInput(fmt::format("--warmup {} leaves none of the profile's {} runs", warmup, total));
  }
  const auto later = profile.runs.ids() | std::views::drop(warmup);
  std::vector<RunId> runs(later.begin(), later.end());
  const auto failed = [&](RunId run) { return profile.runs[run].failed; };
  if (std::ranges::all_of(runs, failed)) {
    summary.warnings.push_back({"failed_runs", "every run that was used failed before finishing"});
  } else if (good < total) {
    std::erase_if(runs, failed);
    summary.warnings.push_back(
        {"failed_runs", fmt::format("{} of {} runs failed before finishing, and were left out",
                                    total - good, total)});
  }
  if (options.faster_half) {
    std::ranges::sort(runs, {}, [&](RunId run) { return profile.runs[run].duration; });
    runs.resize((runs.size() + 1) / 2);
    std::ranges::sort(runs);
  }
  summary.runs = {total, runs.size(), total - good};
  return runs;
}

void AddTracedLatency(const Profile& profile, const std::vector<RunId>& runs, Summary& summary) {
  std::vector<Nanos> latencies;
  for (const RunId run : runs) {
    if (const std::optional<Nanos> time = profile.runs[run].duration) latencies.push_back(*time);
  }
  const std::optional<Nanos> first = profile.runs.front().duration;
  if (first && latencies.size() == runs.size()) DescribeLatency(*first, latencies, summary);
}

void AddMeasuredLatency(const Measurement& measured, Summary& summary) {
  constexpr double kUnsteady = 0.05;
  DescribeLatency(measured.first_run, measured.latencies, summary);
  // The medians of a mix's blocks differ by their inputs, and not by the machine's drift.
  if (measured.is_mix() && summary.spread) summary.spread->uncertainty.reset();
  const double uncertainty = summary.spread.value_or(Spread()).uncertainty.value_or(0);
  summary.runs = {measured.warmup_runs + measured.latencies.size(), measured.latencies.size(), 0};
  summary.resources = {measured.load,
                       Share(std::chrono::seconds(1), summary.latency.mean.value_or(Nanos(0))),
                       measured.cpu_per_run, measured.peak_memory_bytes};
  if (uncertainty > kUnsteady) {
    summary.warnings.push_back(
        {"unsteady_latency",
         fmt::format("the latency drifted, so its median is only accurate to {:.0f}%; close other "
                     "programs, or measure for longer with --seconds",
                     100 * uncertainty)});
  }
}

void AddProfilerCost(const Correction& correction, std::size_t runs,
                     std::optional<double> sampled_share, Summary& summary) {
  constexpr double kFarDrift = 1.25;
  summary.profiler = {runs, correction.overhead, round<Nanos>(correction.removed_per_call),
                      sampled_share};
  if (correction.drift > kFarDrift || correction.drift < 1 / kFarDrift) {
    summary.warnings.push_back(
        {"speed_changed",
         fmt::format("the machine's speed changed: later unprofiled runs took {:.2f} times as "
                     "long, so the latency may not repeat; close other programs",
                     correction.drift)});
  }
}

void AddSampling(const TrafficEstimate& traffic, Summary& summary) {
  constexpr double kFewestSamples = 5;
  constexpr double kMostOfTheTime = 0.8;
  constexpr double kNoticeable = 0.1;
  constexpr std::string_view kRemedy = "record for longer, or raise --budget";
  AddProfilerCost(traffic.correction, traffic.samples, traffic.sampled_share, summary);
  if (summary.recorded->operators_are_cold) return;
  if (traffic.effective_samples < kFewestSamples) {
    const bool are_uneven = traffic.effective_samples + 0.5 < static_cast<double>(traffic.samples);
    summary.warnings.push_back(
        {"few_samples",
         fmt::format("the operator times come from {} sampled run{}{}, which is too few to trust "
                     "their shares; {}",
                     traffic.samples, traffic.samples == 1 ? "" : "s",
                     are_uneven
                         ? fmt::format(" (about {:.0f} on the shapes that take most of the time)",
                                       traffic.effective_samples)
                         : "",
                     kRemedy)});
  }
  if (traffic.unexplained_share > kNoticeable) {
    summary.warnings.push_back(
        {"unexplained_slow_runs",
         fmt::format("{:.0f}% of the time is unattributed, as it is in runs that were far slower "
                     "than others of "
                     "their shape, and the samples do not show why; if the inputs' values can be "
                     "the cause, "
                     "record with --keep-inputs 4 and give the slowest to `opmeter run --input`",
                     100 * traffic.unexplained_share)});
  }
  if (traffic.sampled_share < kMostOfTheTime) {
    summary.warnings.push_back(
        {"unsampled_shapes",
         fmt::format("{:.0f}% of the time is in sizes of input that were never sampled, so their "
                     "operators' shares are borrowed from other sizes; {}",
                     100 * (1 - traffic.sampled_share), kRemedy)});
  } else if (summary.recorded->groups.contains(kAnyGroup) &&
             TrafficOf(*summary.recorded).size() > 1) {
    summary.warnings.push_back(
        {"unweighted_samples",
         "the recording does not say which shape each sample had, so the operators' shares "
         "describe the sampled runs, and may differ for the whole traffic"});
  }
}

OperatorSummary Describe(const Profile& profile, OpId id) {
  const Operator& op = profile.operators[id];
  OperatorSummary row{op.name,      op.type,
                      op.backend,   FamilyOf(profile.source.traits->families, op.type),
                      op.precision, op.queues_only};
  row.is_opaque = profile.source.traits->is_opaque(op);
  row.is_dispatch = profile.source.traits->is_dispatch(op);
  row.id = id;
  row.link = op.link;
  for (const SourceNodeId node : op.source_nodes) {
    row.source_nodes.push_back(profile.source_nodes[node].name);
  }
  if (op.link == Link::kLinked) {
    const SourceNode& main = profile.source_nodes[op.source_nodes[0]];
    row.scope = main.scope;
    // XNNPACK runs a 1x1 convolution as a matrix product, and names the operator after that.
    if (row.family == "matmul" &&
        FamilyOf(profile.source.traits->families, main.type) == "convolution")
      row.family = "convolution";
  }
  row.label = op.source_nodes.empty() ? op.name : profile.source_nodes[op.source_nodes[0]].Label();
  row.apparent_type = op.type;
  if (op.type == kKernelType) {
    row.label = row.apparent_type = ShortKernelName(op.name);
    row.family = FamilyOfKernel(row.label);
  } else if (op.type.empty()) {
    row.apparent_type = TypeInName(op.name);
    row.family = FamilyOfExported(row.apparent_type);
  }
  row.short_label = MainPartOf(row.label);
  return row;
}

// An operator whose own type says nothing takes the family of its heaviest kernel.
void AddKernels(const Profile& profile, const std::vector<RunId>& runs, Summary& summary) {
  if (profile.kernels.empty()) return;
  Table<KernelNameId, std::string> names;
  for (const std::string& name : profile.kernel_names) names.Add(ShortKernelName(name));
  Table<OpId, std::uint8_t> is_vague(profile.operators.size());
  for (const OperatorSummary& op : summary.operators)
    is_vague[op.id] = op.type != kKernelType && IsIn(" other unknown ", op.family) ? 1 : 0;
  const Table<RunId, std::uint8_t> used = Membership(profile, runs);
  Table<OpId, std::map<std::string_view, MeanNanos>> times(profile.operators.size());
  for (const Kernel& kernel : profile.kernels) {
    if (used[kernel.run] != 0 && is_vague[kernel.op] != 0)
      times[kernel.op][names[kernel.name]] += MeanNanos(kernel.duration) / runs.size();
  }
  for (OperatorSummary& op : summary.operators) {
    for (const auto& [name, time] : times[op.id])
      op.kernels.push_back({std::string(name), FamilyOfKernel(name), round<Nanos>(time)});
    std::ranges::stable_sort(op.kernels, std::greater(), &KernelTime::time);
    if (!op.kernels.empty()) op.family = op.kernels[0].family;
  }
}

void AddOperators(const Profile& profile, const OperatorTimes& raw,
                  const std::optional<Correction>& correction, Summary& summary) {
  const Table<OpId, OperatorTime>& times = correction ? correction->operators : raw.operators;
  // Corrected times are rounded down, so that their sum cannot pass the latency.
  const auto whole = [&](MeanNanos time) {
    return correction ? std::chrono::floor<Nanos>(time) : round<Nanos>(time);
  };
  for (const OpId id : profile.operators.ids()) {
    if (raw.operators[id].calls == 0) continue;
    OperatorSummary& row = summary.operators.emplace_back(Describe(profile, id));
    row.calls = raw.operators[id].calls;
    row.self = whole(times[id].self);
    row.total = whole(times[id].total);
    if (const std::optional<MeanNanos> device = raw.operators[id].device) {
      row.device = round<Nanos>(*device);
    }
    if (correction) row.raw = round<Nanos>(raw.operators[id].self);
  }
}

// Some tools give only a median.
std::optional<Nanos> UsualRun(const LatencyFigures& latency) {
  return latency.mean ? latency.mean : latency.median;
}

// The length of the runs that the operators' times are of.
std::optional<Nanos> RunOfOperators(const Summary& summary,
                                    const std::optional<Correction>& correction) {
  if (correction && correction->other_run) return round<Nanos>(*correction->other_run);
  // Uncorrected, a recording's operators are of other runs than its latency is.
  return summary.is_recording() && !summary.profiler ? summary.recorded->operator_run
                                                     : UsualRun(summary.latency);
}

void AddShares(Nanos operator_time, Nanos busy, std::optional<Nanos> run, Summary& summary) {
  if (run) summary.unattributed = std::max(*run - busy, Nanos(0));
  summary.whole = operator_time + summary.unattributed.value_or(Nanos(0));
  summary.unattributed_share = Share(summary.unattributed.value_or(Nanos(0)), summary.whole);
  if (summary.device > Nanos(0) && summary.device >= std::min(summary.whole / 2, operator_time))
    summary.clock = Clock::kDevice;
  for (OperatorSummary& op : summary.operators)
    op.share = summary.ShareOf(op.TimeOn(summary.clock), summary.clock);
  std::ranges::stable_sort(summary.operators, std::greater(), [&](const OperatorSummary& op) {
    return std::pair(op.TimeOn(summary.clock), op.self + op.TimeOn(Clock::kDevice));
  });
}

void AddLinkedShare(Nanos operator_time, Summary& summary) {
  constexpr double kNearlyAll = 0.99;
  Nanos unknown{};
  Nanos ambiguous{};
  for (const OperatorSummary& op : summary.operators) {
    if (op.link == Link::kUnknown) unknown += op.self;
    if (op.link == Link::kAmbiguous) ambiguous += op.self;
  }
  summary.linked_share = 1 - Share(unknown + ambiguous, operator_time);
  if (Share(unknown, operator_time) > 1 - kNearlyAll) {
    summary.warnings.push_back(
        {"partly_linked",
         fmt::format("{:.1f}% of operator time could not be linked to the model's nodes{}",
                     100 * Share(unknown, operator_time),
                     summary.resources ? ""
                                       : "; either the operators' names match no node, or the "
                                         "profile is of another model")});
  }
  if (ambiguous > Nanos(0)) {
    summary.warnings.push_back(
        {"ambiguous_links",
         fmt::format(
             "{:.1f}% of operator time is in branches that the profile cannot tell apart; {}",
             100 * Share(ambiguous, operator_time),
             summary.source.traits->if_links_are_ambiguous)});
  }
}

OperatorTimes AddAggregates(const Aggregates& aggregates, const SummaryOptions& options,
                            Summary& summary) {
  summary.runs = {aggregates.runs, aggregates.runs};
  summary.latency = aggregates.latency;
  if (options.warmup.value_or(0) > 0) {
    summary.warnings.push_back(
        {"warmup_ignored", "the file holds only averages, so --warmup has no effect"});
  }
  OperatorTimes times{aggregates.times};
  for (const OperatorTime& op : times.operators) times.busy += op.self;
  constexpr double kRounding = 1.02;
  if (summary.recorded) {
    DescribeRuns(summary.recorded->runs, summary);
  } else if (const auto run = UsualRun(aggregates.latency); run && times.busy > kRounding * *run) {
    summary.warnings.push_back({"exceeds_latency",
                                "the tool's operator times add up to more than its latency; it may "
                                "have timed them in other runs, or they may have run in parallel"});
  }
  return times;
}

}  // namespace

Result<Summary> Summarise(const Profile& profile, const SummaryOptions& options) {
  Summary summary{.source = profile.source,
                  .kind = profile.kind(),
                  .recorded = profile.recorded,
                  .warnings = profile.warnings};
  std::vector<RunId> runs;
  if (!profile.aggregates) {
    OPMETER_ASSIGN(runs, ChooseRuns(profile, options, summary));
  }
  OperatorTimes raw = profile.aggregates ? AddAggregates(*profile.aggregates, options, summary)
                                         : MeanTimes(profile, runs);
  std::optional<Correction> correction;
  const std::optional<TrafficEstimate> traffic =
      profile.is_recording() ? EstimateTraffic(profile) : std::nullopt;
  if (traffic) {
    raw = traffic->raw;
    correction = traffic->correction;
    AddSampling(*traffic, summary);
  } else if (profile.measurement) {
    AddMeasuredLatency(*profile.measurement, summary);
    if (!runs.empty()) correction = CorrectForProfiler(profile, *profile.measurement, runs);
    if (correction) AddProfilerCost(*correction, runs.size(), std::nullopt, summary);
  } else if (summary.kind == ProfileKind::kTrace) {
    AddTracedLatency(profile, runs, summary);
    WarnOfMixedShapes(profile, runs, summary);
  }

  AddOperators(profile, raw, correction, summary);
  AddKernels(profile, runs, summary);
  MeanNanos sum{};
  std::optional<MeanNanos> device;
  for (OperatorSummary& op : summary.operators) {
    if (traffic) op.in_spikes = round<Nanos>(traffic->in_spikes[op.id]);
    sum += op.self;
    if (op.device) device = device.value_or(MeanNanos()) + *op.device;
  }
  if (sum + device.value_or(MeanNanos()) > kMaxTimestamp)
    return TooLarge("the profile's operator times add up to more than opmeter can represent");
  if (device) summary.device = round<Nanos>(*device);
  const Nanos operator_time = round<Nanos>(sum);
  const double concurrency = correction ? correction->concurrency : Concurrency(raw);
  AddShares(operator_time, round<Nanos>(sum / concurrency), RunOfOperators(summary, correction),
            summary);
  if (concurrency > 1) {
    summary.warnings.push_back(
        {"operators_overlap",
         "operators ran at the same time, so they and the unattributed rest add up to more than "
         "the latency"});
  }
  if (!profile.source.model_hash.empty()) AddLinkedShare(operator_time, summary);
  WarnOfOperatorTimes(profile, raw, summary);
  AddPartitions(profile, summary);
  summary.used_runs = runs;
  // Work is counted for one set of shapes.
  if (!profile.measurement || !profile.measurement->is_mix()) AddRoofline(profile, summary);
  AddLayers(profile, summary);
  AddGeneration(profile, summary);
  if (profile.measurement && profile.measurement->memory)
    summary.memory = SplitMemory(*profile.measurement->memory);
  AddFindings(profile, summary);

  for (const TableRequest& request : options.tables) {
    summary.tables.push_back(request.by == Grouping::kShape
                                 ? GroupByShape(summary, profile, runs, request.top)
                                 : GroupOperators(summary, request));
  }
  return summary;
}

Result<std::vector<Summary>> SummariseEach(std::span<const Profile> profiles,
                                           const SummaryOptions& options) {
  std::vector<Summary> summaries;
  for (const Profile& profile : profiles) {
    OPMETER_ASSIGN(summaries.emplace_back(),
                   Summarise(profile, options).WithContext(profile.source.file));
  }
  return summaries;
}

}  // namespace opmeter
