#include "measure/compare/arena.h"

#include <algorithm>
#include <array>

#include "measure/generation/phases.h"

namespace opmeter {
namespace {

// The rival's time over the other's in each phase, from their rehearsals alone.
std::vector<Ratio> RoughRatios(const Entrant& best, const Entrant& rival) {
  std::vector<Ratio> ratios;
  for (std::size_t i = 0; i < best.sides.size(); ++i) {
    std::vector<double> of_samples;
    for (std::size_t k = 0; k < best.sides[i].latencies.size(); ++k)
      of_samples.push_back(MeanNanos(rival.sides[i].latencies[k]) / best.sides[i].latencies[k]);
    std::ranges::sort(of_samples);
    ratios.push_back({of_samples[of_samples.size() / 2]});
  }
  return ratios;
}

}  // namespace

bool IsGain(const std::vector<Comparison>& results) {
  constexpr double kLooksSlower = 1.05;
  return std::ranges::count(results, Verdict::kFaster, &Comparison::verdict) > 0 &&
         std::ranges::none_of(results, [](const Comparison& one) {
           return one.verdict == Verdict::kSlower || one.ratio.estimate > kLooksSlower;
         });
}

Result<Arena> Arena::Open(Setup origin, Workload common, const LiveRequest& request) {
  Arena arena;
  arena.request_ = &request;
  const auto first = std::make_shared<Entrant>(Entrant{std::move(origin)});
  arena.origin_ = first;
  OPMETER_ASSIGN(arena.workloads_, SplitIntoPhases(std::move(common), request.workload,
                                                   std::array{&arena.origin_->setup}));
  for (const Workload& workload : arena.workloads_) {
    OPMETER_ASSIGN(first->sides.emplace_back(),
                   Rehearse(first->setup, first->setup.config().model, workload));
  }
  return arena;
}

Tuning Arena::Describe() const {
  Tuning tuning{.metric = request_->metric, .callers = request_->callers};
  for (const Workload& workload : workloads_) {
    if (const std::optional<Step>& step = workload.step()) tuning.phases.push_back(*step);
  }
  const Contender& first = origin_->sides[0];
  Profile described;
  DescribeSource(*first.setup, first.loaded, first.samples[first.typical], described);
  DescribeWorkload(workloads_[0], described);
  tuning.source = std::move(described.source);
  tuning.warnings = std::move(described.warnings);
  return tuning;
}

Nanos Arena::TimeToTry(Nanos budget) const {
  const RaceRequest race = Stage("", budget);
  Nanos time{};
  for (const Contender& side : origin_->sides)
    time += side.rehearsal + std::max(LeastTimeToRace({&side, &side}, race), race.budget);
  return time;
}

Result<SharedEntrant> Arena::Enter(const SessionConfig& config, const std::string& name) const {
  request_->progress(name, 0);
  OPMETER_ASSIGN(Setup setup, Prepare(config, request_->worker, request_->workload.stepping));
  const auto rival = std::make_shared<Entrant>(Entrant{std::move(setup)});
  for (const Contender& leader : origin_->sides) {
    if (const std::optional<Step>& step = leader.workload->step();
        step && rival->setup.Of(step->phase) == nullptr)
      return Unsupported(
          "the changed model is no longer a decoder that opmeter can run token by token");
    OPMETER_ASSIGN(rival->sides.emplace_back(), RehearseAfter(leader, rival->setup, name));
  }
  return SharedEntrant(rival);
}

// One caller's time says little of how many fare, unless it is far off.
bool Arena::IsHopeless(const Entrant& best, const Entrant& rival) const {
  constexpr double kHopeless = 3;
  return std::ranges::max(RoughRatios(best, rival), {}, &Ratio::estimate).estimate >
         kHopeless * request_->callers;
}

Status Arena::Race(const Entrant& best, const Entrant& rival, Nanos budget, Trial& trial,
                   std::vector<Warning>& warnings) const {
  trial.ratios = RoughRatios(best, rival);
  if (IsHopeless(best, rival)) return {};
  const std::string name = trial.change.name + " " + trial.change.value;
  std::vector<Comparison> results;
  for (std::size_t i = 0; i < workloads_.size(); ++i) {
    const Both<const Contender*> sides = {&best.sides[i], &rival.sides[i]};
    OPMETER_ASSIGN(const auto race, RunRace(sides, Stage(name, budget)));
    Comparison& result =
        results.emplace_back(Comparison{request_->metric, request_->callers, request_->threshold});
    JudgePairs(race.pairs, result);
    trial.ratios[i] = result.ratio;
    if (std::optional<Warning> load = WarnOfLoad(sides, race, request_->callers))
      result.warnings.push_back(*std::move(load));
    for (const Warning& warning : result.warnings) {
      std::erase_if(warnings, [&](const Warning& old) { return old.code == warning.code; });
      warnings.push_back(warning);
    }
  }
  trial.kept = IsGain(results);
  trial.trades_phases =
      !trial.kept && std::ranges::count(results, Verdict::kFaster, &Comparison::verdict) > 0;
  trial.unsure = !trial.kept &&
                 std::ranges::count(results, Verdict::kSlower, &Comparison::verdict) == 0 &&
                 std::ranges::any_of(trial.ratios, [&](const Ratio& ratio) {
                   return ratio.low.value_or(0) < 1 - request_->threshold;
                 });
  return {};
}

Result<std::vector<Comparison>> Arena::Confirm(const Entrant& winner, Nanos budget) const {
  std::vector<Comparison> results;
  for (std::size_t i = 0; i < workloads_.size(); ++i) {
    const Both<const Contender*> sides = {&origin_->sides[i], &winner.sides[i]};
    OPMETER_ASSIGN(const auto race, RunRace(sides, Stage("confirming", budget)));
    results.push_back(JudgeRace(sides, race, *request_));
  }
  return results;
}

RaceRequest Arena::Stage(const std::string& name, Nanos budget) const {
  return {.metric = request_->metric,
          .callers = request_->callers,
          .budget = std::max(budget / std::ssize(workloads_), Nanos(1)),
          .progress = [this, name](double done) { request_->progress(name, done); }};
}

}  // namespace opmeter
