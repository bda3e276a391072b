#pragma once

#include <memory>
#include <span>

#include "measure/compare/arena.h"
#include "measure/optimize/equality.h"
#include "measure/optimize/optimize.h"

namespace opmeter {

// What the exact and the lossy steps share: the best model so far, and the report.
class Search {
 public:
  // The arguments must outlast it.
  Search(const OptimizeRequest& request_given, const Arena& arena_given, Workshop& workshop_given,
         SessionConfig config, Nanos start);

  const OptimizeRequest& request;
  const Arena& arena;
  Workshop& workshop;
  Optimisation result;
  SharedEntrant best;
  EqualityTest test;

  // When this share of the budget is spent.
  Nanos TimeAt(double share) const;
  bool Allows(const Recipe& recipe) const;
  void Warn(std::string code, std::string message);

  // Returns null if the recipes change nothing. The new model's file is removed with the entrant.
  Result<SharedEntrant> Make(const Entrant& from, std::span<const Recipe> recipes,
                             Ingredients ingredients, const std::string& name) const;
  // One profile for each phase.
  Result<std::vector<Observed>> Observe(const Entrant& entrant) const;

  // Races `rival` against the best model so far. The trial's `kept` then means only that `rival`
  // won.
  Status Race(const Entrant& rival, Nanos budget, Attempt& attempt);
  // Writes `rival` and makes it the best model, if a fresh race against the original confirms its
  // gain.
  Status Adopt(const SharedEntrant& rival, const OutputComparison& outputs, Attempt& attempt);
  // Lists the attempt, which is not kept if `outcome` is an error. Only an error in writing the
  // output ends the search.
  Status Record(Attempt attempt, const Status& outcome);

 private:
  SessionConfig config_;
  Nanos start_;
  Status written_;
};

// The largest share of any phase that is in what the recipe speeds up. Nothing if that could be any
// operator.
std::optional<double> StakeOf(const Recipe& recipe, std::span<const Observed> phases);

Attempt AttemptOf(const Search& search, const Recipe& recipe, std::optional<double> at_stake);

// Each ends at about that time, unless its fewest races take longer.
Status TryExactSteps(Search& search, std::span<const Observed> profiles, Nanos end);
Status TryLossySteps(Search& search, const Workload& all, Nanos end);

}  // namespace opmeter
