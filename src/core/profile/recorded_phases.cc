#include "core/profile/recorded.h"

namespace opmeter {

std::optional<Profile> PhaseOf(const Profile& recording, Phase phase) {
  const Recorded& all = *recording.recorded;
  const auto tokens = all.tokens.find(phase);
  if (tokens == all.tokens.end()) return std::nullopt;
  Recorded own{all.process, all.model,     all.key,  all.facts, all.hash,
               all.threads, all.processes, all.wall, all.gauge};
  own.profiler_slows_calls = all.profiler_slows_calls;
  std::uint64_t samples = 0;
  for (const RecordedShape& shape : all.shapes) {
    if (shape.phase != phase) continue;
    own.shapes.push_back(shape);
    own.runs.Add(shape.runs);
    for (const FailedRun& one : all.failed) {
      if (one.run.name == shape.name) own.failed.push_back(one);
    }
    const auto group = all.groups.find(shape.group);
    if (shape.samples > 0 && group != all.groups.end() && own.groups.insert(*group).second)
      samples += group->second.samples;
  }
  own.runs.latency.first.reset();

  Profile profile{recording.source};
  profile.source.step = {.phase = phase,
                         .tokens = static_cast<std::int64_t>(tokens->second.all & INT64_MAX),
                         .tokens_a_run = static_cast<double>(tokens->second.timed) /
                                         std::max(static_cast<double>(own.runs.timed.count), 1.0)};
  Aggregates& aggregates = profile.aggregates.emplace(Aggregates{samples, {}, own.runs.latency});
  // The operators' times come from the groups, and need timed runs to be held against.
  if (samples > 0 && own.runs.timed.count > 0) {
    profile.operators = recording.operators;
    profile.source_nodes = recording.source_nodes;
    aggregates.times.resize(profile.operators.size());
  } else {
    profile.source.model_hash.clear();
  }
  profile.recorded = std::make_shared<const Recorded>(std::move(own));
  return profile;
}

std::vector<Profile> WithPhases(std::vector<Profile> profiles) {
  std::vector<Profile> all;
  for (Profile& profile : profiles) {
    const std::size_t whole = all.size();
    all.push_back(std::move(profile));
    for (const Phase phase : {Phase::kPrefill, Phase::kDecode}) {
      std::optional<Profile> part = all[whole].recorded ? PhaseOf(all[whole], phase) : std::nullopt;
      if (!part || !part->source.step) continue;
      part->source.step->place = all.size() - whole;
      all.push_back(*std::move(part));
    }
  }
  return all;
}

}  // namespace opmeter
