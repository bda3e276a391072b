#include <algorithm>
#include <set>
#include <tuple>

#include "core/profile/recorded.h"

namespace opmeter {
namespace {

using Parts = std::vector<const Profile*>;  // In the order in which their processes started.

void AddErrors(const RecordedErrors& more, RecordedErrors& errors) {
  for (const auto& [type, one] : more) {
    errors[type].count += one.count;
    if (!one.latest.empty()) errors[type].latest = one.latest;
  }
}

Recorded MergeRuns(const Parts& parts) {
  constexpr std::size_t kSlowest = 4;
  const Recorded& last = *parts.back()->recorded;
  Recorded all{last.process, last.model, last.key, last.facts, last.hash, last.threads};
  std::map<std::pair<std::uint64_t, std::string>, RecordedShape> shapes;
  const auto append = [](auto& to, const auto& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  for (const Profile* part : parts) {
    const Recorded& one = *part->recorded;
    if (all.processes.empty() || all.processes.back() != one.process)
      all.processes.push_back(one.process);
    all.runs.Add(one.runs);
    for (const auto& [phase, more] : one.tokens)
      all.tokens[phase] = {all.tokens[phase].all + more.all, all.tokens[phase].timed + more.timed};
    for (const RecordedShape& shape : one.shapes) {
      if (const auto [row, is_new] = shapes.try_emplace(shape.identity(), shape); !is_new)
        row->second.Add(shape);
    }
    if (!one.input_names.empty()) all.input_names = one.input_names;
    all.profiler_slows_calls |= one.profiler_slows_calls;
    if (one.raised_peak && one.peak_rise_bytes > all.peak_rise_bytes) {
      all.raised_peak = one.raised_peak;
      all.peak_rise_bytes = one.peak_rise_bytes;
    }
    append(all.sampled, one.sampled);
    append(all.failed, one.failed);
    append(all.slowest, one.slowest);
    append(all.sessions, one.sessions);
    std::ranges::stable_sort(all.slowest, std::greater(),
                             [](const SlowRun& slow) { return slow.run.duration; });
    all.slowest.resize(std::min(all.slowest.size(), kSlowest));
    if (one.after_slow_run) all.after_slow_run = one.after_slow_run;
    AddErrors(one.errors, all.errors);
  }
  for (auto& [identity, shape] : shapes) all.shapes.push_back(std::move(shape));
  std::ranges::stable_sort(all.shapes, std::greater(),
                           [](const RecordedShape& shape) { return shape.runs.total(); });
  return all;
}

double SamplesOf(const Profile& profile) {
  return static_cast<double>(profile.aggregates ? profile.aggregates->runs.value_or(0) : 0);
}

// `places` has each of the part's operators' ids among all.
void AddGroups(const Recorded& part, const Table<OpId, OpId>& places, Recorded& all) {
  for (const auto& [key, group] : part.groups) {
    SampleGroup& sum = all.groups[key];
    sum.samples += group.samples;
    sum.time += group.time;
    sum.paired += group.paired;
    sum.paired_reference += group.paired_reference;
    for (const auto& [id, tally] : group.operators) {
      if (places.Has(id)) sum.operators[places[id]].Add(tally);
    }
  }
}

// Each sampled run counts alike. First runs stand in only while no process has another.
void MergeOperators(Parts parts, Recorded& recorded, Profile& all) {
  std::erase_if(parts, [](const Profile* part) { return SamplesOf(*part) == 0; });
  const auto is_cold = [](const Profile* part) { return part->recorded->operators_are_cold; };
  recorded.operators_are_cold = !parts.empty() && std::ranges::all_of(parts, is_cold);
  if (!recorded.operators_are_cold) std::erase_if(parts, is_cold);
  double samples = 0;
  for (const Profile* part : parts) samples += SamplesOf(*part);
  Aggregates& sums =
      all.aggregates.emplace(Aggregates{.runs = static_cast<std::uint64_t>(std::min(samples, 1e18)),
                                        .latency = recorded.runs.latency});
  // A process may have several operators with the same name, which are then matched by order.
  using Name = std::tuple<std::string_view, std::string_view, std::string_view,
                          std::optional<std::uint32_t>>;
  std::map<std::pair<Name, int>, OpId> ids;
  MeanNanos run{};
  for (const Profile* part : parts) {
    const std::optional<Aggregates>& own = part->aggregates;
    if (!own) continue;
    const Table<OpId, OperatorTime>& times = own->times;
    const double weight = SamplesOf(*part) / samples;
    run += weight * part->recorded->operator_run.value_or(Nanos(0));
    std::map<Name, int> seen;
    Table<OpId, OpId> places;
    for (const OpId id : part->operators.ids()) {
      const Operator& op = part->operators[id];
      const Name name(op.name, op.type, op.backend, op.index);
      const auto [place, is_new] = ids.try_emplace({name, seen[name]++});
      if (is_new) {
        place->second = all.operators.Add(op);
        for (SourceNodeId& node : all.operators.back().source_nodes)
          node = all.source_nodes.Add(part->source_nodes[node]);
        sums.times.Add({});
      }
      places.Add(place->second);
      const OperatorTime& time = times[id];
      OperatorTime& sum = sums.times[place->second];
      sum = {sum.calls + time.calls * SamplesOf(*part), sum.self + weight * time.self,
             sum.total + weight * time.total};
    }
    AddGroups(*part->recorded, places, recorded);
  }
  // Last, so that a whole number of calls stays whole.
  for (OperatorTime& sum : sums.times) sum.calls /= samples;
  if (!parts.empty()) recorded.operator_run = std::chrono::round<Nanos>(run);
}

void MergeWarnings(const Parts& parts, const Recorded& recorded, std::vector<Warning>& all) {
  for (const Profile* part : parts) {
    for (Warning warning : part->warnings) {
      const bool is_of_process = warning.code != "file_skipped" &&
                                 warning.code != "sampling_limited" &&
                                 warning.code != "cold_operators";
      if ((warning.code == "cold_operators" && !recorded.operators_are_cold) ||
          (warning.code != "file_skipped" &&
           std::ranges::count(all, warning.code, &Warning::code) > 0))
        continue;
      if (is_of_process) warning.message.insert(0, "in at least one process, ");
      all.push_back(std::move(warning));
    }
  }
}

Profile Merge(const Parts& parts, Nanos wall) {
  Profile all = parts.size() == 1 ? *parts[0] : Profile{parts.back()->source};
  Recorded recorded = parts.size() == 1 ? *parts[0]->recorded : MergeRuns(parts);
  recorded.wall = wall;
  if (parts.size() > 1) {
    MergeOperators(parts, recorded, all);
    MergeWarnings(parts, recorded, all.warnings);
    if (std::ranges::any_of(
            parts, [&](const Profile* part) { return part->source.machine != all.source.machine; }))
      all.warnings.push_back({"mixed_machines",
                              "the recorded processes ran on different kinds of machine, and the "
                              "figures combine all of them"});
  }
  all.recorded = std::make_shared<const Recorded>(std::move(recorded));
  return all;
}

Nanos TimeAlive(const std::vector<Profile>& profiles) {
  std::set<std::pair<Nanos, Nanos>> lives;
  for (const Profile& profile : profiles) {
    if (profile.recorded)
      lives.emplace(profile.recorded->process->start_unix_ns, profile.recorded->process->latest);
  }
  Nanos sum{};
  Nanos covered{};
  for (const auto& [start, length] : lives) {
    sum += std::max(start + length - std::max(start, covered), Nanos(0));
    covered = std::max(covered, start + length);
  }
  return sum;
}

}  // namespace

RecordedProcess SumOf(const std::vector<const RecordedProcess*>& processes) {
  RecordedProcess all;
  std::map<std::pair<std::string, std::uint16_t>, std::pair<std::uint64_t, MeanNanos>> stages;
  for (const RecordedProcess* one : processes) {
    for (const RecordedStage& stage : one->stages) {
      stages[{stage.name, stage.type}].first += stage.calls;
      stages[{stage.name, stage.type}].second += stage.total;
    }
    AddErrors(one->errors, all.errors);
    all.kept += one->kept;
    all.overwritten += one->overwritten;
    all.dropped += one->dropped;
  }
  for (const auto& [name, sum] : stages) {
    const auto total = std::chrono::round<Nanos>(std::min<MeanNanos>(sum.second, kMaxTimestamp));
    all.stages.push_back(
        {name.first, name.second, sum.first, total,
         std::chrono::round<Nanos>(total / std::max(static_cast<double>(sum.first), 1.0))});
  }
  std::ranges::stable_sort(all.stages, std::greater(), &RecordedStage::total);
  return all;
}

std::vector<Profile> MergeRecordings(std::vector<Profile> profiles) {
  // Of several copies of one recording, the copy that got furthest counts.
  std::map<std::uint64_t,
           std::map<std::tuple<std::int64_t, std::string, std::uint32_t>, const Profile*>>
      models;
  for (const Profile& profile : profiles) {
    if (!profile.recorded) continue;
    const RecordedProcess& process = *profile.recorded->process;
    const Profile*& kept = models[profile.recorded->key][{
        process.start_unix_ns, profile.source.process, profile.recorded->model}];
    if (kept == nullptr || process.latest > kept->recorded->process->latest) kept = &profile;
  }
  const Nanos wall = TimeAlive(profiles);
  std::vector<Profile> merged;
  for (Profile& profile : profiles) {
    if (!profile.recorded) {
      merged.push_back(std::move(profile));
    } else if (const auto model = models.extract(profile.recorded->key)) {
      Parts parts;
      for (const auto& [start, part] : model.mapped()) parts.push_back(part);
      merged.push_back(Merge(parts, wall));
    }
  }
  return merged;
}

}  // namespace opmeter
