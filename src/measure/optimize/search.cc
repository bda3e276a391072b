#include "measure/optimize/search.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "core/io/cleanup.h"
#include "core/profile/words.h"
#include "measure/operator_profile.h"

namespace opmeter {

Search::Search(const OptimizeRequest& request_given, const Arena& arena_given,
               Workshop& workshop_given, SessionConfig config, Nanos start)
    : request(request_given),
      arena(arena_given),
      workshop(workshop_given),
      result{arena.Describe(), request.accuracy},
      best(arena.origin()),
      config_(std::move(config)),
      start_(start) {}

Nanos Search::TimeAt(double share) const {
  return start_ + std::chrono::round<Nanos>(share * request.live.budget);
}

bool Search::Allows(const Recipe& recipe) const {
  return recipe.needs.empty() || request.allowed.contains(recipe.needs);
}

void Search::Warn(std::string code, std::string message) {
  result.start.warnings.push_back({std::move(code), std::move(message)});
}

Result<SharedEntrant> Search::Make(const Entrant& from, std::span<const Recipe> recipes,
                                   Ingredients ingredients, const std::string& name) const {
  ingredients.patience = {request.live.worker.timeout, request.live.worker.on_wait};
  request.live.progress(name, 0);
  SessionConfig config = config_;
  OPMETER_ASSIGN(config.model, workshop.Make(from.setup.config().model, recipes, ingredients));
  if (config.model.empty()) return SharedEntrant();
  Result<SharedEntrant> entered = arena.Enter(config, name);
  if (!entered.ok()) {
    workshop.Discard(config.model);
    const Status& error = entered.status();
    return Status(
        error.code(), error.origin(),
        boost::replace_all_copy(std::string(error.message()), config.model, "the new file"));
  }
  return SharedEntrant(entered->get(), [owner = *entered, &shop = workshop](const Entrant* one) {
    shop.Discard(one->setup.config().model);
  });
}

Result<std::vector<Observed>> Search::Observe(const Entrant& entrant) const {
  std::vector<Observed> phases;
  for (const Contender& side : entrant.sides) {
    OPMETER_ASSIGN(Profile profile,
                   ProfileOperators(*side.setup, {&side.samples[side.typical], 1},
                                    {.latencies = {side.latency}}, request.live.progress));
    DescribeSource(*side.setup, side.loaded, side.samples[side.typical], profile);
    OPMETER_ASSIGN(Summary summary, Summarise(profile, {.faster_half = true}));
    phases.push_back({std::move(profile), std::move(summary)});
  }
  return phases;
}

Status Search::Race(const Entrant& rival, Nanos budget, Attempt& attempt) {
  return arena.Race(*best, rival, budget, attempt.trial, result.start.warnings);
}

Status Search::Adopt(const SharedEntrant& rival, const OutputComparison& outputs,
                     Attempt& attempt) {
  constexpr int kShareOfBudget = 12;
  constexpr double kSmallGain = 0.85;
  Nanos budget = request.live.budget / kShareOfBudget;
  // The fewest pairs of processes seldom show a small gain twice.
  if (std::ranges::min(attempt.trial.ratios, {}, &Ratio::estimate).estimate > kSmallGain)
    budget = std::max(budget, 3 * arena.TimeToTry(Nanos(1)));
  OPMETER_ASSIGN(std::vector<Comparison> confirmations, arena.Confirm(*rival, budget));
  if (!IsGain(confirmations)) {
    attempt.trial.unsure = true;
    return BadInput("its gain did not repeat against the original");
  }
  const auto lock = DeferSignals();
  written_ = workshop.Publish(rival->setup.config().model, request.output)
                 .WithContext("-o " + request.output.native());
  if (!written_.ok()) return Status(written_.code(), written_.origin(), written_.message());
  for (Comparison& one : confirmations) {
    one.sides[1].source.model = request.output;
    one.outputs = outputs;
  }
  best = rival;
  result.removed_inputs = arena.origin()->setup.model.graph.inputs;
  std::erase_if(result.removed_inputs, [&](const std::string& name) {
    return rival->setup.model.graph.declared_inputs.contains(name);
  });
  result.written = request.output;
  result.confirmations = std::move(confirmations);
  result.outputs = outputs;
  result.is_lossy = attempt.is_lossy;
  if (const std::optional<Accuracy>& judged = attempt.on_judging; judged && judged->agreement)
    result.least_agreement = LowerBound(*judged->agreement, judged->samples);
  request.on_update(result);
  return {};
}

Status Search::Record(Attempt attempt, const Status& outcome) {
  OPMETER_TRY(request.live.worker.target->CheckLink());
  std::string& problem = attempt.trial.problem = outcome.message();
  if (const std::string own = attempt.trial.change.name + ": "; problem.starts_with(own))
    problem.erase(0, own.size());
  attempt.trial.kept &= outcome.ok() && attempt.needs.empty();
  result.attempts.push_back(std::move(attempt));
  request.on_update(result);
  return std::exchange(written_, {});
}

std::optional<double> StakeOf(const Recipe& recipe, std::span<const Observed> phases) {
  if (recipe.patterns.empty() && recipe.types.empty()) return std::nullopt;
  double most = 0;
  for (const auto& [profile, summary] : phases) {
    double share = 0;
    for (const OperatorSummary& op : summary.operators) {
      const Operator& row = profile.operators[op.id];
      if (row.source_nodes.empty()) continue;
      const SourceNode& main = profile.source_nodes[row.source_nodes[0]];
      // A backend that compiles a part of the model hides what is in it.
      if (op.is_opaque || std::ranges::count(recipe.patterns, PatternOf(profile, row)) > 0 ||
          (IsIn(recipe.types, main.type) && !main.has_quantised_weights))
        share += op.share;
    }
    most = std::max(most, share);
  }
  return most;
}

Attempt AttemptOf(const Search& search, const Recipe& recipe, std::optional<double> at_stake) {
  return {.trial = {{recipe.name}},
          .is_lossy = !recipe.family.empty(),
          .needs = std::string(search.Allows(recipe) ? "" : recipe.needs),
          .at_stake = at_stake};
}

}  // namespace opmeter
